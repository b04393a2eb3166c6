//! Finds the processes that a scratch home's host has started, however far they have strayed from it.

use std::ffi::OsString;
use std::path::Path;

use anyhow::{Result, ensure};
pub use sysinfo::Signal;
use sysinfo::{Pid, ProcessRefreshKind, ProcessStatus, ProcessesToUpdate, System, UpdateKind};

/// A running process, as it was when it was found.
#[derive(Clone, Debug)]
pub struct Process {
    /// Its id.
    pub pid: u32,
    /// Its command line, joined by spaces.
    pub command: String,
    /// Its resident memory.
    pub memory_bytes: u64,
}

impl Process {
    /// Sends it a signal.
    pub fn signal(&self, signal: Signal) -> Result<()> {
        let pid = Pid::from_u32(self.pid);
        let mut system = System::new()?;
        system.refresh_processes_specifics(ProcessesToUpdate::Some(&[pid]), true, ProcessRefreshKind::nothing());
        ensure!(system.process(pid).and_then(|process| process.kill_with(signal)) == Some(true), "{self:?} is gone");
        Ok(())
    }
}

/// Those whose `HOME` is this folder.
pub fn living_in(home: &Path) -> Vec<Process> {
    let mut marker = OsString::from("HOME=");
    marker.push(home);
    let details = ProcessRefreshKind::nothing().without_tasks().with_memory();
    let details = details.with_cmd(UpdateKind::Always).with_environ(UpdateKind::Always);
    let mut system = System::new().expect("this system lists its processes");
    system.refresh_processes_specifics(ProcessesToUpdate::All, true, details);
    let alive = system.processes().values().filter(|process| process.status() != ProcessStatus::Zombie);
    let describe = |process: &sysinfo::Process| Process {
        pid: process.pid().as_u32(),
        command: process.cmd().join(" ".as_ref()).to_string_lossy().into_owned(),
        memory_bytes: process.memory(),
    };
    alive.filter(|process| process.environ().contains(&marker)).map(describe).collect()
}
