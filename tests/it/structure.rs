//! Holds the source to the structure that ARCHITECTURE.md describes.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::Path;

use regex::Regex;
use syn::{Item, UseTree};

/// A path from the crate's root, such as `["wake", "land"]`.
type ModulePath = Vec<String>;

#[derive(Default)]
struct Module {
    /// Without its tests, comments and strings.
    code: String,
    /// What each name that it imports or declares as a module stands for.
    names: BTreeMap<String, ModulePath>,
}

struct Source(BTreeMap<ModulePath, Module>);

impl Source {
    fn read() -> Self {
        let mut source = Self(BTreeMap::new());
        source.add(&Path::new(env!("CARGO_MANIFEST_DIR")).join("src/lib.rs"), Vec::new());
        source
    }

    fn add(&mut self, file: &Path, path: ModulePath) {
        let text = fs::read_to_string(file).unwrap();
        let (mut module, mut imports) = (Module::default(), Vec::new());
        for item in syn::parse_file(&text).unwrap().items {
            match item {
                Item::Mod(child) if child.content.is_none() && !is_for_tests(&child.attrs) => {
                    let name = child.ident.to_string();
                    let plain = file.with_file_name(format!("{name}.rs"));
                    let child_file =
                        if plain.exists() { plain } else { file.with_file_name(&name).join("mod.rs") };
                    let child_path = [&path[..], std::slice::from_ref(&name)].concat();
                    self.add(&child_file, child_path.clone());
                    module.names.insert(name, child_path);
                }
                Item::Use(import) if !is_for_tests(&import.attrs) => {
                    flatten(&import.tree, Vec::new(), &mut imports)
                }
                _ => {}
            }
        }
        for (name, written) in imports {
            if let Some(absolute) = module.absolute(&path, &written) {
                module.names.insert(name, absolute);
            }
        }
        let tests = Regex::new(r"(?s)#\[cfg\(test\)\]\n(?:pub )?mod \w+ \{.*").unwrap();
        let noise =
            Regex::new(r##"(?s)//[^\n]*|'"'|r#".*?"#|r"[^"]*"|"(?:\\.|[^"\\])*"|\buse [^;]*;"##).unwrap();
        module.code = noise.replace_all(&tests.replace(&text, ""), "").into_owned();
        self.0.insert(path, module);
    }

    /// Every path into this crate that a module writes, before re-exports are followed.
    fn paths_in(&self, path: &ModulePath) -> BTreeSet<ModulePath> {
        let module = &self.0[path];
        let mut found = BTreeSet::new();
        for word in Regex::new(r"\w+(?:::\w+)+").unwrap().find_iter(&module.code) {
            let written: ModulePath = word.as_str().split("::").map(str::to_owned).collect();
            found.extend(module.absolute(path, &written));
        }
        // A file that only declares modules and re-exports from them uses nothing itself.
        if Regex::new(r"\b(?:fn|struct|enum|const|type|trait) ").unwrap().is_match(&module.code) {
            let is_own_child =
                |target: &ModulePath| target.split_last().is_some_and(|(_, parent)| parent == path);
            found.extend(module.names.values().filter(|target| !is_own_child(target)).cloned());
        }
        found
    }

    /// The module that defines what a path names.
    fn home_of(&self, path: &[String]) -> ModulePath {
        let depth = (0..=path.len()).rfind(|depth| self.0.contains_key(&path[..*depth])).unwrap();
        let re_export = path.get(depth).and_then(|name| self.0[&path[..depth]].names.get(name));
        match re_export {
            Some(target) if target != &path[..=depth] => self.home_of(target),
            _ => path[..depth].to_vec(),
        }
    }

    fn imports(&self) -> BTreeMap<ModulePath, BTreeSet<ModulePath>> {
        let imports_of = |path: &ModulePath| {
            let homes = self.paths_in(path).into_iter().map(|used| self.home_of(&used));
            (path.clone(), homes.filter(|home| home != path && !home.is_empty()).collect())
        };
        self.0.keys().map(imports_of).collect()
    }
}

impl Module {
    /// `None` for a path into another crate.
    fn absolute(&self, own: &[String], written: &[String]) -> Option<ModulePath> {
        let (first, rest) = written.split_first()?;
        match first.as_str() {
            "crate" => Some(rest.to_vec()),
            "super" if rest.first().is_some_and(|next| next == "super") => {
                self.absolute(&own[..own.len() - 1], rest)
            }
            "super" => Some([&own[..own.len() - 1], rest].concat()),
            "self" => Some([own, rest].concat()),
            name => Some([self.names.get(name)?, rest].concat()),
        }
    }
}

fn is_for_tests(attributes: &[syn::Attribute]) -> bool {
    let lists = attributes.iter().filter_map(|attribute| attribute.meta.require_list().ok());
    lists.into_iter().any(|list| list.path.is_ident("cfg") && list.tokens.to_string().contains("test"))
}

/// Adds each imported name with its path as written.
fn flatten(tree: &UseTree, mut prefix: ModulePath, imports: &mut Vec<(String, ModulePath)>) {
    match tree {
        UseTree::Path(step) => {
            prefix.push(step.ident.to_string());
            flatten(&step.tree, prefix, imports);
        }
        UseTree::Group(group) => group.items.iter().for_each(|item| flatten(item, prefix.clone(), imports)),
        UseTree::Name(syn::UseName { ident }) | UseTree::Rename(syn::UseRename { ident, .. }) => {
            if ident != "self" {
                prefix.push(ident.to_string());
            }
            let name = if let UseTree::Rename(renamed) = tree {
                renamed.rename.to_string()
            } else {
                prefix[prefix.len() - 1].clone()
            };
            imports.push((name, prefix));
        }
        UseTree::Glob(_) => imports.push((format!("{}::*", prefix.join("::")), prefix)),
    }
}

/// The modules of the code map, from the top down.
fn layers() -> Vec<String> {
    let page = fs::read_to_string(concat!(env!("CARGO_MANIFEST_DIR"), "/ARCHITECTURE.md")).unwrap();
    let map = page.split("\n## ").find(|section| section.starts_with("Code map")).unwrap();
    let cells = map.lines().filter_map(|row| row.strip_prefix("| `")?.split(" | ").next());
    cells.flat_map(|cell| cell.split(", ")).map(|name| name.trim_matches('`').to_owned()).collect()
}

#[test]
fn imports_point_down_the_code_map() {
    let (imports, layers) = (Source::read().imports(), layers());
    let place = |path: &ModulePath| {
        let place = layers.iter().position(|layer| *layer == path[0]);
        place.unwrap_or_else(|| panic!("add `{}` to the code map in ARCHITECTURE.md", path[0]))
    };
    let mut upward = Vec::new();
    for (user, used) in imports.iter().filter(|(user, _)| !user.is_empty()) {
        let above = used.iter().filter(|used| place(used) < place(user));
        upward.extend(above.map(|used| format!("{} uses {}", user.join("::"), used.join("::"))));
    }
    assert!(upward.is_empty(), "{upward:#?}");
    assert!(
        imports[&["wake", "cycle"].map(String::from)[..]].contains(&["wake", "land"].map(String::from)[..])
    );
}

#[test]
fn no_files_import_each_other_in_a_circle() {
    // Files that import nothing that is left, or that nothing left imports, are in no circle.
    let mut imports = Source::read().imports();
    loop {
        let left: BTreeSet<ModulePath> = imports.keys().cloned().collect();
        let imported: BTreeSet<ModulePath> = imports.values().flatten().cloned().collect();
        imports.retain(|path, used| {
            used.retain(|used| left.contains(used));
            !used.is_empty() && imported.contains(path)
        });
        if imports.len() == left.len() {
            break;
        }
    }
    let reaches_itself = |start: &ModulePath| {
        let (mut seen, mut open) = (BTreeSet::new(), Vec::from_iter(&imports[start]));
        while let Some(next) = open.pop() {
            if seen.insert(next) {
                open.extend(&imports[next]);
            }
        }
        seen.contains(start)
    };
    let in_circles: Vec<String> =
        imports.keys().filter(|path| reaches_itself(path)).map(|path| path.join("::")).collect();
    assert!(in_circles.is_empty(), "these files are in circles: {in_circles:#?}");
}

#[test]
fn the_engine_the_site_and_the_command_line_name_no_mode() {
    let source = Source::read();
    let registering = source.0.iter().filter(|(_, module)| module.code.contains("inventory::submit!"));
    let modes: Vec<&[String]> = registering.map(|(path, _)| &path[..2]).collect();
    assert!(modes.len() >= 3, "{modes:?}");
    for path in source
        .0
        .keys()
        .filter(|path| ["lab", "wake", "site", "cli"].iter().any(|top| path.starts_with(&[top.to_string()])))
    {
        for used in source.paths_in(path) {
            assert!(
                !modes.iter().any(|mode| used.starts_with(mode)),
                "{} uses {}",
                path.join("::"),
                used.join("::")
            );
        }
    }
}

#[test]
fn only_the_command_line_touches_the_terminal_signals_and_the_working_directory() {
    let process_wide = r"\be?print(?:ln)?!|io::std(?:in|out|err)\(|\bsignal::|env::(?:set_)?current_dir|set_global_default|thread::sleep";
    let process_wide = Regex::new(process_wide).unwrap();
    for (path, module) in Source::read().0 {
        let name = path.join("::");
        // That one is the main function of the process that reads untrusted documents.
        if !name.starts_with("cli::") && !name.starts_with("document::read::child") {
            assert_eq!(process_wide.find(&module.code).map(|found| found.as_str()), None, "in {name}");
        }
    }
}
