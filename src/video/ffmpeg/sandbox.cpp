#include "video/ffmpeg/sandbox.h"

#include <linux/audit.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <sched.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <cerrno>
#include <cstddef>
#include <cstdint>
#include <vector>

namespace fovea::video {

void enter_sandbox() {
#if defined(__x86_64__) || defined(__AARCH64EL__)
#ifdef __x86_64__
  constexpr std::uint32_t kArchitecture = AUDIT_ARCH_X86_64;
#else
  constexpr std::uint32_t kArchitecture = AUDIT_ARCH_AARCH64;
#endif
  // clang-format off
  constexpr std::uint32_t kAllowedCalls[] = {
      SYS_pread64, SYS_write,
      SYS_brk, SYS_madvise, SYS_mmap, SYS_mprotect, SYS_mremap, SYS_munmap,
      SYS_futex, SYS_getpid, SYS_gettid, SYS_rseq, SYS_sched_getaffinity, SYS_sched_yield, SYS_set_robust_list,
      SYS_restart_syscall, SYS_rt_sigaction, SYS_rt_sigprocmask, SYS_rt_sigreturn, SYS_sigaltstack,
      SYS_clock_gettime, SYS_clock_nanosleep, SYS_getrandom, SYS_gettimeofday,
      SYS_exit, SYS_exit_group};
  // clang-format on
  constexpr sock_filter kAllow = BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW);
  // This error makes glibc fall back from clone3 to clone, whose flags a filter can read.
  constexpr sock_filter kDeny = BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ERRNO | ENOSYS);
  const auto load = [](std::uint32_t field) { return sock_filter BPF_STMT(BPF_LD | BPF_W | BPF_ABS, field); };
  const auto skip_unless = [](std::uint32_t value, std::uint8_t count) {
    return sock_filter BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, value, 0, count);
  };

  std::vector<sock_filter> filter = {load(offsetof(seccomp_data, arch)),
                                     BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, kArchitecture, 1, 0), kDeny,
                                     load(offsetof(seccomp_data, nr))};
  for (const std::uint32_t call : kAllowedCalls) filter.insert(filter.end(), {skip_unless(call, 1), kAllow});
  filter.insert(filter.end(), {skip_unless(SYS_clone, 3), load(offsetof(seccomp_data, args)),
                               BPF_JUMP(BPF_JMP | BPF_JSET | BPF_K, CLONE_THREAD, 0, 1), kAllow, kDeny});
  const sock_fprog program{static_cast<unsigned short>(filter.size()), filter.data()};
  prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0);
  syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER, SECCOMP_FILTER_FLAG_TSYNC, &program);
#endif
}

}  // namespace fovea::video
