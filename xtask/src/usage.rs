//! Resource usage: time, memory and disk. A command's usage is read from Linux's `/proc`.

use std::path::Path;
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};
use std::{fs, thread};

use anyhow::{Result, ensure};

#[derive(Clone, Copy, Default)]
pub struct Usage {
    /// User and system time, which depends far less on the machine's load than wall time does.
    pub cpu_seconds: f64,
    pub wall_seconds: f64,
    pub peak_megabytes: f64,
    /// The threads that were running, or waiting for a core, at the last sample.
    pub runnable_thread_count: usize,
}

/// Runs a command to completion. A non-zero status is an error.
pub fn measure_command(command: &mut Command) -> Result<Usage> {
    monitor_command(command, |_| {})
}

/// As [`measure_command`], calling `on_sample` every few milliseconds and after the exit.
pub fn monitor_command(command: &mut Command, mut on_sample: impl FnMut(Usage)) -> Result<Usage> {
    let (start, mut child) = (Instant::now(), command.stdout(Stdio::null()).spawn()?);
    let (process_id, mut usage) = (child.id(), Usage::default());
    let read = |file: &str| fs::read_to_string(format!("/proc/{process_id}/{file}")).ok();
    loop {
        // The last sample is of a process that has exited but is not reaped, so it has its times.
        usage = Usage {
            cpu_seconds: read("stat").and_then(parse_cpu_seconds).unwrap_or(usage.cpu_seconds),
            wall_seconds: start.elapsed().as_secs_f64(),
            peak_megabytes: read("status")
                .and_then(parse_peak_megabytes)
                .unwrap_or(usage.peak_megabytes),
            runnable_thread_count: count_runnable_threads(process_id),
        };
        let status = child.try_wait()?;
        on_sample(usage);
        if let Some(status) = status {
            ensure!(status.success(), "{command:?}: {status}");
            ensure!(usage.peak_megabytes > 0.0, "cannot read /proc/{process_id}/status");
            return Ok(usage);
        }
        thread::sleep(Duration::from_millis(5));
    }
}

fn count_runnable_threads(process_id: u32) -> usize {
    let threads = fs::read_dir(format!("/proc/{process_id}/task")).into_iter().flatten().flatten();
    let stats = threads.filter_map(|thread| fs::read_to_string(thread.path().join("stat")).ok());
    stats
        .filter(|stat| stat.rsplit_once(") ").is_some_and(|(_, rest)| rest.starts_with('R')))
        .count()
}

/// Sums `utime` and `stime` of `/proc/PID/stat`, which are in hundredths of a second.
fn parse_cpu_seconds(stat: String) -> Option<f64> {
    let ticks = stat.rsplit_once(')')?.1.split_whitespace().skip(11).take(2);
    Some(ticks.map(|ticks| ticks.parse::<f64>().ok()).sum::<Option<f64>>()? / 100.0)
}

fn parse_peak_megabytes(status: String) -> Option<f64> {
    let line = status.lines().find_map(|line| line.strip_prefix("VmHWM:"))?;
    Some(line.split_whitespace().next()?.parse::<f64>().ok()? * 1024.0 / 1e6)
}

/// The CPU time of this process. `/proc` is too coarse for a call that takes milliseconds.
pub fn read_process_cpu_seconds() -> f64 {
    let mut time = libc::timespec { tv_sec: 0, tv_nsec: 0 };
    // SAFETY: the call only writes to `time`.
    unsafe { libc::clock_gettime(libc::CLOCK_PROCESS_CPUTIME_ID, &raw mut time) };
    time.tv_sec as f64 + time.tv_nsec as f64 * 1e-9
}

/// The CPU time of this process and of the child processes that it has waited for.
pub fn read_total_cpu_seconds() -> f64 {
    // SAFETY: zero is valid for every field of `rusage`, and the call only writes to `usage`.
    let usage = unsafe {
        let mut usage: libc::rusage = std::mem::zeroed();
        libc::getrusage(libc::RUSAGE_CHILDREN, &raw mut usage);
        usage
    };
    let to_seconds = |time: libc::timeval| time.tv_sec as f64 + time.tv_usec as f64 * 1e-6;
    read_process_cpu_seconds() + to_seconds(usage.ru_utime) + to_seconds(usage.ru_stime)
}

/// The minimum wall time of `repeat_count` calls of `work`.
pub fn measure_min_seconds<T>(
    repeat_count: usize,
    mut work: impl FnMut() -> Result<T>,
) -> Result<f64> {
    (0..repeat_count).try_fold(f64::INFINITY, |minimum, _| {
        let start = Instant::now();
        std::hint::black_box(work()?);
        Ok(minimum.min(start.elapsed().as_secs_f64()))
    })
}

/// The size of a file, or of a directory's contents; 0 if the path does not exist.
pub fn count_bytes(path: &Path) -> u64 {
    match fs::read_dir(path) {
        Ok(entries) => entries.flatten().map(|entry| count_bytes(&entry.path())).sum(),
        Err(_) => fs::metadata(path).map_or(0, |file| file.len()),
    }
}

#[cfg(all(test, target_os = "linux"))]
mod tests {
    use super::*;

    #[test]
    fn measures_a_successful_command_and_rejects_a_failed_one() {
        assert!(measure_command(Command::new("sleep").arg("1")).unwrap().peak_megabytes > 0.1);
        assert!(measure_command(&mut Command::new("false")).is_err());
    }

    #[test]
    fn process_clock_agrees_with_proc_stat() {
        let read_proc =
            || parse_cpu_seconds(fs::read_to_string("/proc/self/stat").unwrap()).unwrap();
        while read_proc() < 0.05 {}
        let (before, clock, after) = (read_proc(), read_process_cpu_seconds(), read_proc());
        assert!((before - 0.03..after + 0.03).contains(&clock), "{before} {clock} {after}");
    }
}
