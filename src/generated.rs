//! Keeps the generated parts of the manual true. `UPDATE_DOCS=1 cargo test manual` writes them.

const START: &str = "<!-- generated:start -->\n";
const END: &str = "<!-- generated:end -->";

#[track_caller]
pub fn check(page: &str, part: &str) {
    let path = format!("{}/docs/{page}", env!("CARGO_MANIFEST_DIR"));
    let old = std::fs::read_to_string(&path).unwrap();
    let (before, after) = (old.split_once(START).unwrap().0, old.split_once(END).unwrap().1);
    let new = format!("{before}{START}\n{}\n\n{END}{after}", part.trim_end());
    match std::env::var_os("UPDATE_DOCS") {
        Some(_) => std::fs::write(path, new).unwrap(),
        None => assert!(old == new, "docs/{page} is out of date; run `UPDATE_DOCS=1 cargo test manual`"),
    }
}
