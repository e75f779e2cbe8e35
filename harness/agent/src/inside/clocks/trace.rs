//! Tracing processes. All orders must come from one thread. If that dies, the kernel lets every process go.

use std::fs;
use std::sync::mpsc::{self, RecvTimeoutError};
use std::time::Duration;

use nix::libc;
use rustix::process::{Pid, WaitOptions, wait, waitpid};

use crate::inside::processes::is_alive;

#[derive(Clone, Copy)]
enum Order {
    /// With all that it starts.
    Seize,
    Interrupt,
    /// With the signal that it was about to get, or 0.
    Continue(i32),
    /// Lets it stay stopped by a signal, until another continues it.
    Listen,
    Detach,
}

/// Says whether the kernel took the order. It does not for a thread that has gone.
#[allow(unsafe_code, reason = "nix has no `listen`, and cannot pass on real-time signals")]
fn give(order: Order, thread: i32) -> bool {
    const FOLLOW: i32 = libc::PTRACE_O_TRACEFORK
        | libc::PTRACE_O_TRACEVFORK
        | libc::PTRACE_O_TRACECLONE
        | libc::PTRACE_O_TRACEEXEC;
    let (request, number) = match order {
        Order::Seize => (libc::PTRACE_SEIZE, FOLLOW),
        Order::Interrupt => (libc::PTRACE_INTERRUPT, 0),
        Order::Continue(signal) => (libc::PTRACE_CONT, signal),
        Order::Listen => (libc::PTRACE_LISTEN, 0),
        Order::Detach => (libc::PTRACE_DETACH, 0),
    };
    // SAFETY: each of these requests takes only numbers, and touches none of our memory.
    unsafe { libc::ptrace(request, thread, 0usize, number as usize) == 0 }
}

fn threads(pid: i32) -> Vec<i32> {
    let entries = fs::read_dir(format!("/proc/{pid}/task")).into_iter().flatten().flatten();
    entries.filter_map(|entry| entry.file_name().to_str()?.parse().ok()).collect()
}

/// Says whether any of its threads was not traced yet.
pub fn seize(pid: i32) -> bool {
    let (working, done) = mpsc::channel::<()>();
    // Seizing waits for an exec that is under way, and that waits until its old threads are reaped by their tracer.
    std::thread::spawn(move || {
        while done.recv_timeout(Duration::from_millis(20)) == Err(RecvTimeoutError::Timeout) {
            for dead in threads(pid).into_iter().filter(|thread| !is_alive(*thread)).filter_map(Pid::from_raw)
            {
                waitpid(Some(dead), WaitOptions::NOHANG).ok();
            }
        }
    });
    let seized = threads(pid).into_iter().filter(|thread| give(Order::Seize, *thread)).count();
    drop(working);
    seized > 0
}

/// Stops its threads until `next_program` is called, and gives the address of each. `None` if one still runs.
pub fn halt(pid: i32) -> Option<Vec<u64>> {
    let all = threads(pid);
    all.iter().for_each(|thread| _ = give(Order::Interrupt, *thread));
    for _ in 0..1000 {
        let states: Vec<_> =
            all.iter().flat_map(|thread| fs::read_to_string(format!("/proc/{thread}/syscall"))).collect();
        if !states.iter().any(|state| state.starts_with("running")) {
            let address = |state: &String| u64::from_str_radix(state.trim().rsplit_once("0x")?.1, 16).ok();
            return Some(states.iter().filter_map(address).collect());
        }
        std::thread::sleep(Duration::from_millis(1));
    }
    None
}

/// Lets traced threads go on, until one has started a new program. That one waits for `resume` or `release`.
pub fn next_program() -> Option<i32> {
    while let Ok(Some((thread, status))) = wait(WaitOptions::NOHANG) {
        let (thread, Some(signal)) = (thread.as_raw_nonzero().get(), status.stopping_signal()) else {
            continue;
        };
        let order = match status.as_raw() >> 16 {
            0 => Order::Continue(signal),
            libc::PTRACE_EVENT_EXEC => return Some(thread),
            libc::PTRACE_EVENT_STOP if signal != libc::SIGTRAP => Order::Listen,
            _ => Order::Continue(0),
        };
        give(order, thread);
    }
    None
}

pub fn resume(pid: i32) {
    give(Order::Continue(0), pid);
}

pub fn release(pid: i32) {
    give(Order::Detach, pid);
}
