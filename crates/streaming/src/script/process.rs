//! A child process in a process group of its own, which cannot outlive us.

use std::io::{self, PipeReader, PipeWriter};
use std::os::fd::{AsFd, AsRawFd, BorrowedFd, OwnedFd};
use std::os::unix::process::CommandExt;
use std::process::{Child, Command, ExitStatus};

use rustix::process::{Pid, PidfdFlags, WaitOptions};

/// Four times the default, so that either side can work for a while without waking the other. Many
/// larger pipes would pass the kernel's allowance for a user, who then gets tiny ones.
pub const PIPE_SIZE: usize = 256 << 10;

/// Our ends of a child's standard streams. None of them blocks.
pub struct Pipes {
    pub stdin: PipeWriter,
    pub stdout: PipeReader,
    pub stderr: PipeReader,
}

/// A running script. Dropping it ends the child and everything that the child started.
pub struct Process {
    child: Child,
    kill_group: Option<KillOnClose>,
    /// Readable once the child has exited. Kernels before 5.3 have none.
    exit: Option<OwnedFd>,
}

impl Process {
    pub fn spawn(mut command: Command) -> io::Result<(Self, Pipes)> {
        let (child_stdin, stdin) = io::pipe()?;
        let (stdout, child_stdout) = io::pipe()?;
        let (stderr, child_stderr) = io::pipe()?;
        for end in [stdin.as_fd(), stdout.as_fd(), stderr.as_fd()] {
            rustix::io::ioctl_fionbio(end, true)?;
        }
        for end in [stdin.as_fd(), stdout.as_fd()] {
            // A limit may forbid the larger pipe, which only costs speed.
            let _ = rustix::pipe::fcntl_setpipe_size(end, PIPE_SIZE);
        }
        command.stdin(child_stdin).stdout(child_stdout).stderr(child_stderr);
        Ok((Self::start(command)?, Pipes { stdin, stdout, stderr }))
    }

    /// Starts `command` with the standard streams that it has been given.
    pub fn start(mut command: Command) -> io::Result<Self> {
        // The group is set to be killed before the child joins it, so the child can never outlive us.
        let leader = GroupLeader::new()?;
        let kill_group = Some(KillOnClose::new(leader.0)?);
        // With no hook before `exec` this is `posix_spawn`, whose cost does not grow with our memory.
        let child = command.process_group(leader.0.as_raw_nonzero().get()).spawn()?;
        drop(command);
        let exit = rustix::process::pidfd_open(Pid::from_child(&child), PidfdFlags::empty()).ok();
        Ok(Self { child, kill_group, exit })
    }

    pub fn exit_event(&self) -> Option<BorrowedFd<'_>> {
        self.exit.as_ref().map(AsFd::as_fd)
    }

    pub fn id(&self) -> u32 {
        self.child.id()
    }

    pub fn status(&mut self) -> io::Result<Option<ExitStatus>> {
        self.child.try_wait()
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        self.kill_group = None;
        // The child itself may have left its group.
        let _ = self.child.kill();
        let _ = self.child.wait();
    }
}

/// A process that made a new group and exited. The group can be joined until this is dropped.
struct GroupLeader(Pid);

impl GroupLeader {
    fn new() -> io::Result<Self> {
        extern "C" fn lead_group(_: *mut libc::c_void) -> libc::c_int {
            rustix::process::setpgid(None, None).is_err().into()
        }
        let mut stack = Vec::<u128>::with_capacity(4096);
        let top = stack.spare_capacity_mut().as_mut_ptr_range().end.cast();
        let flags = libc::CLONE_VM | libc::CLONE_VFORK | libc::SIGCHLD;
        // The child shares our memory, so a signal handler must never run in it.
        let _blocked = SignalsBlocked::new();
        #[expect(unsafe_code, reason = "std can start a process only to run a program")]
        // SAFETY: the child makes one system call on a stack of its own, with signals blocked, and
        // this thread is suspended until it has exited.
        let pid = unsafe { libc::clone(lead_group, top, flags, std::ptr::null_mut()) };
        Pid::from_raw(pid.max(0)).map(Self).ok_or_else(io::Error::last_os_error)
    }
}

impl Drop for GroupLeader {
    fn drop(&mut self) {
        let reap = || rustix::process::waitpid(Some(self.0), WaitOptions::empty());
        let _ = rustix::io::retry_on_intr(reap);
    }
}

/// Blocks every signal on this thread until the drop. A child inherits the mask.
struct SignalsBlocked(libc::sigset_t);

#[expect(unsafe_code, reason = "neither std nor rustix offers a thread's signal mask")]
impl SignalsBlocked {
    fn new() -> Self {
        // SAFETY: zeroes are a valid `sigset_t`, and the calls write only to these two sets.
        unsafe {
            let (mut all, mut before) = (std::mem::zeroed(), std::mem::zeroed());
            libc::sigfillset(&raw mut all);
            libc::pthread_sigmask(libc::SIG_SETMASK, &raw const all, &raw mut before);
            Self(before)
        }
    }
}

#[expect(unsafe_code, reason = "neither std nor rustix offers a thread's signal mask")]
impl Drop for SignalsBlocked {
    fn drop(&mut self) {
        // SAFETY: the set is the one that `pthread_sigmask` gave, and the call only reads it.
        unsafe {
            libc::pthread_sigmask(libc::SIG_SETMASK, &raw const self.0, std::ptr::null_mut())
        };
    }
}

/// Kills a process group when it is closed, whether by `drop` or because we died.
///
/// It is a pipe of which we hold both ends, each set to signal the group when something happens to
/// it. Nothing is ever written, so the only event is the closing of the other end. The kernel then
/// sends the signal, which therefore works after `kill -9` and needs no watching process.
struct KillOnClose(#[expect(dead_code, reason = "held to be closed")] (PipeReader, PipeWriter));

impl KillOnClose {
    fn new(group: Pid) -> io::Result<Self> {
        /// The value in `<fcntl.h>`, which the libc crate lacks for glibc.
        const F_SETSIG: libc::c_int = 10;
        let ends = io::pipe()?;
        for end in [ends.0.as_raw_fd(), ends.1.as_raw_fd()] {
            for (request, argument) in [
                (libc::F_SETOWN, -group.as_raw_nonzero().get()),
                (F_SETSIG, libc::SIGKILL),
                (libc::F_SETFL, libc::O_ASYNC),
            ] {
                #[expect(unsafe_code, reason = "rustix has no F_SETOWN or F_SETSIG")]
                // SAFETY: `end` is open, and these requests take an integer and touch no memory.
                if unsafe { libc::fcntl(end, request, argument) } == -1 {
                    return Err(io::Error::last_os_error());
                }
            }
        }
        Ok(Self(ends))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The bits of the blocked signals in a `status` file of `/proc`.
    fn blocked(status: &str) -> u64 {
        let status = std::fs::read_to_string(status).unwrap();
        let mask = status.lines().find_map(|line| line.strip_prefix("SigBlk:")).unwrap();
        u64::from_str_radix(mask.trim(), 16).unwrap()
    }

    #[test]
    fn signals_are_blocked_in_the_child_that_shares_our_memory_and_nowhere_else() {
        let ours = blocked("/proc/thread-self/status");
        let leader = GroupLeader::new().unwrap();
        let mask = blocked(&format!("/proc/{}/status", leader.0.as_raw_nonzero()));
        for signal in [libc::SIGINT, libc::SIGTERM, libc::SIGXFSZ, libc::SIGUSR1] {
            assert_ne!(mask & 1 << (signal - 1), 0, "signal {signal}");
        }
        assert_eq!(blocked("/proc/thread-self/status"), ours);

        let (script, _pipes) = Process::spawn(Command::new("cat")).unwrap();
        assert_eq!(blocked(&format!("/proc/{}/status", script.id())), ours);
    }
}
