use jiff::Timestamp;

/// `due in 14m` or `overdue by 2h`.
pub fn due(deadline: Timestamp, now: Timestamp) -> String {
    let seconds = deadline.duration_since(now).as_secs();
    let length = match seconds.unsigned_abs() {
        seconds @ ..90 => format!("{seconds}s"),
        seconds @ ..5_400 => format!("{}m", (seconds + 30) / 60),
        seconds @ ..172_800 => format!("{}h", (seconds + 1_800) / 3_600),
        seconds => format!("{}d", seconds / 86_400),
    };
    if deadline > now { format!("due in {length}") } else { format!("overdue by {length}") }
}
