# An emulated Bookworm board with the reader installed. run.sh and count.sh source this file.
# Needs Debian Bookworm with qemu-user. It installs nothing outside build/arm.
python=${PYTHON:-python3} here=$(cd "$(dirname "$0")" && pwd) work=$PWD/build/arm
command -v qemu-aarch64 >/dev/null || { echo "First: sudo apt install qemu-user" >&2; exit 1; }
mkdir -p "$work"
rm -rf "$work/wheel"
"$python" -m pip wheel -q --no-deps --wheel-dir "$work/wheel" "$here/../.."

unpack_debian() {  # ARCHITECTURE: Python, numpy, OpenCV and Pillow, as apt gives them on a Pi
  local root=$work/$1 state=$work/apt-$1
  [ -e "$root/unpacked" ] && return
  mkdir -p "$root/proc" "$state/lists/partial" "$state/archives/partial"
  : >"$state/status"
  local apt=(apt-get -qq -o "APT::Architecture=$1" -o "APT::Architectures=$1" -o "Dir::State=$state"
    -o "Dir::State::status=$state/status" -o "Dir::Cache=$state" -o Debug::NoLocking=1)
  "${apt[@]}" update
  "${apt[@]}" install -y --download-only --no-install-recommends python3-opencv python3-pil
  for package in "$state"/archives/*.deb; do dpkg -x "$package" "$root"; done
  # Absolute links would lead out of the emulated root.
  find "$root" -type l -lname '/*' -exec sh -c 'ln -sfn "$1$(readlink "$2")" "$2"' _ "$root" {} \;
  touch "$root/unpacked"
}

run_on_board() {  # ARCHITECTURE RUNTIME PYTHON_ARGUMENT...
  local root=$work/$1 site=$work/site-$1-$2 emulator cpu triplet machine features version part
  if [ "$1" = arm64 ]; then
    emulator=qemu-aarch64 cpu=cortex-a53 triplet=aarch64-linux-gnu machine=aarch64
    version=8 part=0xd03 features="fp asimd evtstrm crc32 cpuid"
  else
    emulator=qemu-arm cpu=cortex-a7 triplet=arm-linux-gnueabihf machine=armv7l version=7 part=0xc07
    features="half thumb fastmult vfp edsp neon vfpv3 tls vfpv4 idiva idivt vfpd32 lpae evtstrm"
  fi
  unpack_debian "$1" >&2
  # The runtimes read the processor's features from here, and crash on an x86 description.
  printf 'processor\t: 0\nFeatures\t: %s\nCPU implementer\t: 0x41\nCPU architecture: %s\nCPU variant\t: 0x0\nCPU part\t: %s\nCPU revision\t: 4\n\n' \
    "$features" "$version" "$part" >"$root/proc/cpuinfo"
  rm -rf "$site"
  "$python" -m pip install -q --no-deps --only-binary :all: --python-version 3.11 --target "$site" \
    --platform "manylinux_2_34_$machine" --platform "manylinux_2_27_$machine" \
    "$2" flatbuffers "$work"/wheel/*.whl >&2
  local lib=$root/usr/lib/$triplet
  "$emulator" -cpu "$cpu" -L "$root" -E "PYTHONHOME=$root/usr" -E "PYTHONPATH=$site:$here/.." \
    -E "LD_LIBRARY_PATH=$lib:$lib/blas:$lib/lapack:$root/lib/$triplet:$root/usr/lib" \
    "$root/usr/bin/python3.11" "${@:3}"
}
