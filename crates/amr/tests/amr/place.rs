use std::fs;

use amr_testkit::{Outcome, Scratch};
use serde_json::Value;

use crate::scratch;

fn room_of(scratch: &Scratch, folder: &std::path::Path) -> Value {
    let status = Outcome::of(scratch.amr(&["status", "--json"]).current_dir(folder)).success();
    serde_json::from_str::<Value>(&status).unwrap()["room"].take()
}

#[test]
fn subfolders_worktrees_and_a_moved_folder_share_the_room_and_a_clone_does_not() {
    let scratch = scratch();
    assert_eq!(scratch.status()["room"], Value::Null);
    let deep = scratch.write("src/deep/file", "").with_file_name("");
    scratch.ok(&["note", "hello", "--project", "src/deep"]);
    let room = scratch.status()["room"].clone();
    assert!(room.as_str().unwrap().starts_with(scratch.home.to_str().unwrap()));
    scratch.git(&["add", "--all"]);
    scratch.git(&["commit", "--quiet", "--message", "first"]);
    scratch.git(&["worktree", "add", "--quiet", "../tree"]);
    scratch.git(&["clone", "--quiet", ".", "../clone"]);
    assert_eq!(
        [room_of(&scratch, &deep), room_of(&scratch, &scratch.path("tree"))],
        [room.clone(), room.clone()]
    );
    assert_eq!(room_of(&scratch, &scratch.path("clone")), Value::Null);
    fs::rename(&scratch.project, scratch.path("moved")).unwrap();
    assert_eq!(room_of(&scratch, &scratch.path("moved")), room);
}

#[test]
fn a_room_made_before_git_init_stays_the_room_and_is_not_committed() {
    let scratch = scratch();
    fs::remove_dir_all(scratch.project.join(".git")).unwrap();
    scratch.ok(&["note", "hello"]);
    let room = scratch.status()["room"].clone();
    assert_eq!(room_of(&scratch, &scratch.write("src/file", "").with_file_name("")), room);
    scratch.git(&["init", "--quiet"]);
    assert_eq!(scratch.status()["room"], room);
    scratch.git(&["check-ignore", ".amr/room"]);
}

#[cfg(unix)]
#[test]
fn the_rooms_folder_is_its_owners_alone() {
    use std::os::unix::fs::PermissionsExt;
    let scratch = scratch();
    scratch.ok(&["note", "hello"]);
    assert_eq!(fs::metadata(scratch.room_folder()).unwrap().permissions().mode() & 0o777, 0o700);
}
