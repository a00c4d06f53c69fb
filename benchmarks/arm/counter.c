// A QEMU 7.2 plugin. At each getppid call of the guest, it writes the number of instructions
// executed so far to file descriptor 3. Debian packages no qemu-plugin.h, hence the declarations.
#include <inttypes.h>
#include <stdio.h>

enum { AARCH64_GETPPID = 173, INLINE_ADD_U64 = 0, OUTPUT_DESCRIPTOR = 3 };

size_t qemu_plugin_tb_n_insns(const void *block);
void qemu_plugin_register_vcpu_tb_exec_inline(void *block, int operation, void *sum, uint64_t term);
void qemu_plugin_register_vcpu_tb_trans_cb(uint64_t id, void (*callback)(uint64_t, void *));
void qemu_plugin_register_vcpu_syscall_cb(uint64_t id, void (*callback)(uint64_t, unsigned, int64_t));

int qemu_plugin_version = 1;
static uint64_t instruction_count;

static void instrument_block(uint64_t id, void *block) {
  qemu_plugin_register_vcpu_tb_exec_inline(block, INLINE_ADD_U64, &instruction_count,
                                           qemu_plugin_tb_n_insns(block));
}

static void report_count(uint64_t id, unsigned cpu_index, int64_t syscall_number) {
  if (syscall_number == AARCH64_GETPPID) dprintf(OUTPUT_DESCRIPTOR, "%" PRIu64 "\n", instruction_count);
}

int qemu_plugin_install(uint64_t id, const void *info, int argc, char **argv) {
  qemu_plugin_register_vcpu_tb_trans_cb(id, instrument_block);
  qemu_plugin_register_vcpu_syscall_cb(id, report_count);
  return 0;
}
