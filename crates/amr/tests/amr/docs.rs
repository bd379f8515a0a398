use std::fs;

use amr_testkit::in_workspace;

/// Markdown drops the cells beyond a table's heading without a word.
#[test]
fn every_table_row_is_as_wide_as_its_heading() {
    let width = |row: &str| row.replace("\\|", "").matches('|').count();
    let files = ["", "docs"].into_iter().flat_map(|at| fs::read_dir(in_workspace(at)).unwrap());
    let pages = files
        .map(|entry| entry.unwrap().path())
        .filter(|path| path.extension().is_some_and(|ending| ending == "md"));
    let mut rows = 0;
    for page in pages {
        let text = fs::read_to_string(&page).unwrap();
        let lines: Vec<_> = text.lines().collect();
        for pair in lines.windows(2).filter(|pair| pair.iter().all(|line| line.starts_with('|'))) {
            assert_eq!(width(pair[0]), width(pair[1]), "{}: {}", page.display(), pair[1]);
            rows += 1;
        }
    }
    assert!(rows > 0, "no table was found");
}
