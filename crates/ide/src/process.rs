//! The processes that this one descends from.

use serde::{Deserialize, Serialize};
use sysinfo::{Pid, ProcessRefreshKind, ProcessesToUpdate, System, UpdateKind};

const DEEPEST: usize = 64;

/// A pid alone is reused; with the start time it names one process.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct ProcessId {
    pub pid: u32,
    pub started: u64,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Process {
    pub id: ProcessId,
    pub name: String,
    pub arguments: Vec<String>,
}

/// The parent, then its parent, and so on. Each is looked up only when it is asked for.
pub fn ancestors() -> impl Iterator<Item = Process> {
    let mut system = System::new().ok();
    let mut next = Some(Pid::from_u32(std::process::id()));
    let lineage = std::iter::from_fn(move || {
        let (system, pid) = (system.as_mut()?, next?);
        let wanted = ProcessRefreshKind::nothing().without_tasks().with_cmd(UpdateKind::Always);
        system.refresh_processes_specifics(ProcessesToUpdate::Some(&[pid]), false, wanted);
        let process = system.process(pid)?;
        next = process.parent();
        Some(Process {
            id: ProcessId { pid: pid.as_u32(), started: process.start_time() },
            name: process.name().to_string_lossy().into_owned(),
            arguments: process
                .cmd()
                .iter()
                .map(|word| word.to_string_lossy().into_owned())
                .collect(),
        })
    });
    lineage.skip(1).take(DEEPEST)
}
