//! The rules of `ARCHITECTURE.md` about the layout of `src/`. They read the source as rustfmt lays it out.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::Path;

use regex_automata::meta::Regex;
use walkdir::WalkDir;

const MOST_FILES_IN_A_FOLDER: usize = 12;

struct SourceFile {
    /// The path within `src/`.
    path: String,
    /// The text without its comment lines.
    code: String,
}

impl SourceFile {
    fn module(&self) -> Vec<&str> {
        let names = self.path.trim_end_matches(".rs").split('/');
        names.filter(|name| !matches!(*name, "mod" | "lib")).collect()
    }

    /// The code that is part of the product. Tests may import from anywhere.
    fn product_code(&self) -> String {
        let code = self.code.split("#[cfg(test)]\nmod tests {").next().unwrap();
        let is_for_tests = |statement: &&str| statement.contains("fuzzing)");
        let statements = code.split_inclusive(';').filter(|statement| !is_for_tests(statement));
        statements.filter(|_| !self.path.ends_with("tests.rs")).collect()
    }

    /// The paths that it names, from the root of the crate. Its re-exports are left out.
    fn imports(&self) -> Vec<Vec<String>> {
        let code = self.product_code();
        let code =
            String::from_iter(code.split_inclusive(';').filter(|it| !it.contains("pub use ")));
        let absolute = |path: &str| {
            let mut module = self.module();
            for name in path.split("::") {
                match name {
                    "crate" => module.clear(),
                    "super" => _ = module.pop(),
                    "self" => {}
                    name => module.push(name),
                }
            }
            module.into_iter().map(String::from).collect()
        };
        let mut imports = Vec::new();
        for path in captures(r"\b((?:crate|super|self)(?:::\w+)*::(?:\w+|\{[^}]*))", &code) {
            let (start, names) = path.split_once("::{").or(path.rsplit_once("::")).unwrap();
            let names = names.split(',').map(str::trim).filter(|name| !name.is_empty());
            imports.extend(names.map(|name| absolute(&format!("{start}::{name}"))));
        }
        imports
    }
}

fn root() -> &'static Path {
    Path::new(env!("CARGO_MANIFEST_DIR"))
}

fn source_files() -> Vec<SourceFile> {
    let source = root().join("src");
    let paths = WalkDir::new(&source).into_iter().map(|entry| entry.unwrap().into_path());
    let read = |path: std::path::PathBuf| {
        let text = fs::read_to_string(&path).unwrap();
        let code = text.split_inclusive('\n').filter(|line| !line.trim_start().starts_with("//"));
        SourceFile {
            path: path.strip_prefix(&source).unwrap().display().to_string(),
            code: code.collect(),
        }
    };
    paths.filter(|path| path.is_file()).map(read).collect()
}

/// Returns the first group of each match.
fn captures<'a>(pattern: &str, text: &'a str) -> Vec<&'a str> {
    let regex = Regex::new(pattern).unwrap();
    regex.captures_iter(text).map(|found| &text[found.get_group(1).unwrap()]).collect()
}

/// For each name that `pattern` captures, returns the files that have it.
fn files_by_name(pattern: &str) -> BTreeMap<String, BTreeSet<String>> {
    let mut files = BTreeMap::<_, BTreeSet<_>>::new();
    for file in source_files() {
        for name in captures(pattern, &file.code) {
            files.entry(name.to_owned()).or_default().insert(file.path.clone());
        }
    }
    assert!(files.contains_key("Context"), "the pattern finds too little");
    files
}

#[test]
fn a_folder_imports_only_from_those_before_it_in_the_architecture() {
    let page = fs::read_to_string(root().join("ARCHITECTURE.md")).unwrap();
    let layers = captures(r"(?m)^\| `(\w+)(?:/|\.rs)` \|", &page);
    // A name at the root that is no layer is a public item, which belongs to `api`.
    let level = |name: &str| layers.iter().position(|layer| *layer == name);
    let mut checked = 0;
    for file in source_files()
        .iter()
        .filter(|file| file.path.contains('/') || !["lib.rs", "main.rs"].contains(&&*file.path))
    {
        let own = level(file.module()[0]).unwrap_or_else(|| panic!("{} is in no layer", file.path));
        for import in file.imports() {
            let imported = level(&import[0]).or(level("api")).unwrap();
            assert!(imported <= own, "{} imports {}", file.path, import.join("::"));
            checked += 1;
        }
    }
    assert!(checked > 1000, "only {checked} imports were found");
}

#[test]
fn the_files_of_input_import_each_other_in_no_circle() {
    let files =
        Vec::from_iter(source_files().into_iter().filter(|it| it.path.starts_with("input/")));
    // An import is of the file with the longest module path that it starts with.
    let file_of = |import: &Vec<String>| {
        let is_within =
            |file: &&SourceFile| file.module().iter().eq(import.iter().take(file.module().len()));
        files.iter().filter(is_within).max_by_key(|file| file.module().len()).map(|file| &file.path)
    };
    let mut left = BTreeMap::from_iter(files.iter().map(|file| {
        let imported = BTreeSet::from_iter(
            file.imports().iter().filter_map(file_of).filter(|it| **it != file.path),
        );
        (&file.path, imported)
    }));
    assert!(
        left.values().all(|imported| !imported.contains(&"input/mod.rs".to_owned())),
        "a re-export hides an import"
    );
    while let Some((&leaf, _)) =
        left.iter().find(|(_, imported)| imported.iter().all(|it| !left.contains_key(it)))
    {
        left.remove(leaf);
    }
    assert!(left.is_empty(), "these files are in a circle, or import one: {:#?}", left.keys());
}

#[test]
fn no_folder_is_a_heap() {
    let mut counts = BTreeMap::<_, usize>::new();
    for file in source_files() {
        *counts.entry(Path::new(&file.path).parent().unwrap().to_owned()).or_default() += 1;
    }
    counts.retain(|_, files| *files > MOST_FILES_IN_A_FOLDER);
    assert_eq!(counts, BTreeMap::new());
}

#[test]
fn a_type_name_means_one_thing() {
    let mut files = files_by_name(r"(?m)^(?:pub\S* )?(?:struct|enum|trait|type) (\w+)");
    files.retain(|_, files| files.len() > 1);
    assert_eq!(files, BTreeMap::new());
}

#[test]
fn a_type_has_impl_blocks_in_two_files_at_most() {
    let mut files = files_by_name(
        r"(?m)^(?:unsafe )?impl(?:[^{]*\sfor |(?:<(?:[^<>]|<[^<>]*>)*>)? )([A-Z]\w*)",
    );
    // A name of one letter is a type parameter.
    files.retain(|name, files| name.len() > 1 && files.len() > 2);
    assert_eq!(files, BTreeMap::new());
}

#[test]
fn no_function_takes_an_anonymous_tuple() {
    for file in source_files() {
        let functions =
            captures(r"\bfn (\w+)[^{;]*?: (?:&|&mut |Option<|Vec<)?\([^()]*,", &file.code);
        assert!(functions.is_empty(), "{}: {functions:?}", file.path);
    }
}
