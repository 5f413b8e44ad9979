//! How a process's end is told as one number, as a shell tells it.

use std::os::unix::process::ExitStatusExt;
use std::process::ExitStatus;

/// The exit status that stands for an end by this signal.
pub fn exit_code_of_signal(signal: i32) -> i32 {
    128 + signal
}

/// `None` if the process was only stopped or continued.
pub(crate) fn exit_code(status: ExitStatus) -> Option<i32> {
    status.code().or(status.signal().map(exit_code_of_signal))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn it_is_what_a_shell_would_give() {
        let of = |script| exit_code(std::process::Command::new("/bin/sh").args(["-c", script]).status().unwrap());
        assert_eq!([of("exit 3"), of("kill -KILL $$")], [Some(3), Some(137)]);
    }
}
