#!/usr/bin/env bash
# Runs the installed reader on real picamera2 and libcamera, whose virtual camera shows the bundled
# image. Needs root and debootstrap on x86-64 Debian. It installs nothing outside build/camera.
set -euo pipefail
python=${PYTHON:-python3} here=$(cd "$(dirname "$0")" && pwd) root=$PWD/build/camera/root
[ "$(id -u)" = 0 ] || { echo "It uses chroot. Run: sudo make camera" >&2; exit 1; }
command -v debootstrap >/dev/null || { echo "First: sudo apt install debootstrap" >&2; exit 1; }

# Trixie is the first Debian whose libcamera has the virtual camera.
[ -e "$root/usr/bin/python3" ] ||
  debootstrap --variant=minbase --include=python3-libcamera trixie "$root" >/dev/null

rm -rf "$root/site" "$root/wheel"
install=("$python" -m pip install -q --only-binary :all: --python-version 3.13 --target "$root/site")
"$python" -m pip wheel -q --no-deps --wheel-dir "$root/wheel" "$here/../.."
"${install[@]}" "$root"/wheel/*.whl videodev2
"${install[@]}" --no-deps picamera2
cp "$here/inside.py" "$root/inside.py"

mkdir -p "$root/usr/share/libcamera/pipeline/virtual"
cat >"$root/usr/share/libcamera/pipeline/virtual/virtual.yaml" <<'YAML'
Virtual0:
  supported_formats: [{width: 1280, height: 960, frame_rates: [30]}]
  frames: {path: /site/inkread/assets/sample.jpg}
  location: CameraLocationExternal
  model: virtual
YAML
PYTHONPATH=/site chroot "$root" /usr/bin/python3 /inside.py
