//! Links a release for Linux so that a hook or a server maps little of it.
//!
//! Linux maps a program in runs of 64 KiB or more. Scattered, the sixth of the code that they run
//! would bring in nearly all of it, so the functions of `hot-code.txt` go side by side.

use std::{
    env, fs,
    path::{Path, PathBuf},
    process::Command,
};

fn main() {
    println!("cargo::rerun-if-changed=hot-code.txt");
    println!("cargo::rerun-if-env-changed=AMR_BUILD_UNORDERED");
    let is_wanted = variable("PROFILE") == "release" && variable("AMR_BUILD_UNORDERED").is_empty();
    if !is_wanted || variable("CARGO_CFG_TARGET_OS") != "linux" {
        return;
    }
    let out = PathBuf::from(variable("OUT_DIR"));
    let script = out.join("hot-code.ld");
    let list = fs::read_to_string("hot-code.txt").expect("it is part of the crate");
    fs::write(&script, linker_script(&list)).expect("cargo's folder can be written to");
    let ordering = format!("-T{}", script.display());
    // LLD and GNU ld take the script; gold and mold do not.
    if link_probe(&ordering, &out).is_some() {
        println!("cargo::rustc-link-arg-bins={ordering}");
    } else {
        println!("cargo::warning=this linker cannot order code, so amr will take more memory");
    }
    // Every start reads all relocations. Packed ones need glibc 2.36, which only a run can tell.
    let packing = "-Wl,-z,pack-relative-relocs";
    let runs = |probe| Command::new(probe).output().is_ok_and(|ran| ran.status.success());
    if variable("HOST") == variable("TARGET") && link_probe(packing, &out).is_some_and(runs) {
        println!("cargo::rustc-link-arg-bins={packing}");
    }
}

fn variable(name: &str) -> String {
    env::var(name).unwrap_or_default()
}

/// Each paragraph of the list stays together.
fn linker_script(list: &str) -> String {
    let mut script = String::from("SECTIONS { .text.hot : {\n");
    for paragraph in list.replace('\r', "").split("\n\n") {
        let names = paragraph.lines().filter(|line| !line.starts_with('#'));
        let sections: String =
            names.map(|name| format!(".text.{name} .text.unlikely.{name}\n")).collect();
        if !sections.is_empty() {
            script += &format!("*({sections})\n");
        }
    }
    script + "} } INSERT BEFORE .text;\n"
}

/// An empty program, if it can be linked with this argument.
fn link_probe(argument: &str, out: &Path) -> Option<PathBuf> {
    let (source, flags) = (out.join("probe.rs"), variable("CARGO_ENCODED_RUSTFLAGS"));
    let mut rustc = Command::new(variable("RUSTC"));
    rustc.arg(&source).arg("--out-dir").arg(out).args(["--target", &variable("TARGET")]);
    rustc.args(flags.split('\x1f').filter(|flag| !flag.is_empty()));
    rustc.args(env::var("RUSTC_LINKER").map(|linker| format!("-Clinker={linker}")));
    rustc.arg(format!("-Clink-arg={argument}"));
    fs::write(source, "fn main() {}").ok()?;
    rustc.output().ok()?.status.success().then(|| out.join("probe"))
}
