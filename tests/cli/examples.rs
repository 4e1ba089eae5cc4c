//! The examples of the manual print what its pages say, and its links lead somewhere.
//!
//! The pages are read at run time, so a change to one of them needs no new build.

use std::fs;
use std::path::Path;

use regex_automata::meta::Regex;

use crate::shell::{Shell, text};

struct Page {
    /// The path from the root of the repository.
    path: String,
    /// The text outside the fenced blocks.
    prose: String,
    blocks: Vec<Block>,
}

struct Block {
    /// The word after the opening fence, such as `console`.
    kind: String,
    text: String,
}

struct Example {
    command: String,
    /// What a terminal would show of both standard output and standard error.
    output: String,
}

impl Page {
    fn read(path: &str) -> Self {
        let (mut prose, mut blocks, mut open) = (String::new(), Vec::new(), None);
        for line in fs::read_to_string(root().join(path)).expect(path).lines() {
            match (line.trim_start().strip_prefix("```"), &mut open) {
                (Some(kind), None) => open = Some(Block { kind: kind.into(), text: String::new() }),
                (Some(_), Some(_)) => blocks.extend(open.take()),
                (None, Some(block)) => block.text.extend([line, "\n"]),
                (None, None) => prose.extend([line, "\n"]),
            }
        }
        assert!(open.is_none(), "{path} has a block that is not closed");
        Self { path: path.into(), prose, blocks }
    }

    /// Returns each `$ command` of the console blocks. A command that ends in `\` continues on the next line.
    fn examples(&self) -> Vec<Example> {
        let mut examples = Vec::<Example>::new();
        for block in self.blocks.iter().filter(|block| block.kind == "console") {
            assert!(block.text.starts_with("$ "), "{}: no command in {}", self.path, block.text);
            for line in block.text.lines() {
                match (line.strip_prefix("$ "), examples.last_mut()) {
                    (None, Some(it)) if it.command.ends_with('\\') => {
                        it.command.extend(["\n", line])
                    }
                    (None, Some(it)) => it.output.extend([line, "\n"]),
                    _ => {
                        examples.push(Example { command: line[2..].into(), output: String::new() })
                    }
                }
            }
        }
        examples
    }

    /// Runs the examples in order in an empty directory, and returns the shell with the files that they made.
    fn run_examples(&self) -> Shell {
        let (shell, examples) = (Shell::new(), self.examples());
        for (index, Example { command, output }) in examples.iter().enumerate() {
            // A `cat` of one file that no earlier command names defines an input, so the test creates that file.
            let is_new = |name: &&str| {
                !name.contains(' ') && examples[..index].iter().all(|it| !it.command.contains(name))
            };
            if let Some(name) = command.strip_prefix("cat ").filter(is_new) {
                shell.write(name, output);
                continue;
            }
            let result = shell.run(&format!("exec 2>&1\n{command}"));
            let actual = (result.status.code(), text(result.stdout));
            assert_eq!(actual, (Some(0), output.clone()), "{}: {command}", self.path);
        }
        shell
    }

    /// Returns the anchor that GitHub gives each heading.
    fn anchors(&self) -> Vec<String> {
        let anchor = |heading: &str| {
            let words = heading.trim_start_matches('#').trim().to_lowercase().replace(' ', "-");
            words.replace(|c: char| !c.is_alphanumeric() && !"-_".contains(c), "")
        };
        self.prose.lines().filter(|line| line.starts_with('#')).map(anchor).collect()
    }
}

fn root() -> &'static Path {
    Path::new(env!("CARGO_MANIFEST_DIR"))
}

/// Returns the README and the pages in `docs/`.
fn manual() -> Vec<Page> {
    let names = fs::read_dir(root().join("docs")).unwrap().map(|entry| entry.unwrap().file_name());
    let paths = names.map(|name| format!("docs/{}", name.display()));
    let paths = paths.filter(|path| path.ends_with(".md")).chain(["README.md".into()]);
    paths.map(|path| Page::read(&path)).collect()
}

/// Returns the lines without leading spaces, since `uniq -c` and `wc` pad their numbers to other widths on macOS.
fn unpadded(output: &str) -> Vec<&str> {
    output.lines().map(|line| line.trim_start_matches(' ')).collect()
}

#[test]
fn every_example_prints_what_its_page_says() {
    let pages = manual();
    let count: usize = pages.iter().map(|page| page.examples().len()).sum();
    assert!(count > 100, "only {count} examples were found");
    for page in pages {
        page.run_examples();
    }
}

#[test]
fn every_pipeline_of_the_guide_prints_the_same_as_its_replacement() {
    let guide = Page::read("docs/guide.md");
    let shell = guide.run_examples();
    let table = guide.prose.lines().skip_while(|line| *line != "| Pipeline | Command |");
    let rows = Vec::from_iter(table.skip(2).take_while(|row| !row.is_empty()));
    assert!(!rows.is_empty(), "the guide has no table of pipelines");

    for row in rows {
        let (pipeline, command) = row.split_once("` | `").expect(row);
        let [pipeline, command] =
            [pipeline, command].map(|cell| cell.trim_matches(['|', ' ', '`']).replace(r"\|", "|"));
        let expected = shell.output(&pipeline);
        assert!(!expected.is_empty(), "{pipeline} prints nothing");
        assert_eq!(unpadded(&shell.output(&command)), unpadded(&expected), "{command}");
    }
}

#[test]
fn no_example_is_of_a_kind_that_no_test_runs() {
    for Page { path, blocks, .. } in manual() {
        for Block { kind, text } in blocks {
            let is_allowed = match &*kind {
                // A `text` block is a synopsis or a layout, and not an example.
                "console" | "text" => true,
                // The fixture `run_examples` in `python/tests/conftest.py` runs these.
                "python" | "pycon" => {
                    matches!(&*path, "README.md" | "docs/python.md" | "docs/cluster.md")
                }
                // These commands install linemill or run the benchmarks.
                "sh" => matches!(&*path, "README.md" | "docs/benchmarks.md"),
                _ => false,
            };
            assert!(is_allowed, "no test runs this block of the kind '{kind}' in {path}:\n{text}");
        }
    }
}

#[test]
fn every_relative_link_leads_to_a_file_and_a_heading() {
    let code_or_link = Regex::new(r"`[^`\n]*`|\]\(([^)\s]+)\)").unwrap();
    let (mut checked, mut broken) = (0, Vec::new());
    for page in manual().into_iter().chain(["ARCHITECTURE.md", "CONTRIBUTING.md"].map(Page::read)) {
        let links = code_or_link.captures_iter(&page.prose).filter_map(|found| found.get_group(1));
        for link in links.map(|span| &page.prose[span.range()]).filter(|link| !link.contains("://"))
        {
            let (file, anchor) = link.split_once('#').unwrap_or((link, ""));
            let here = Path::new(&page.path);
            let target = if file.is_empty() { here.into() } else { here.with_file_name(file) };
            let has_anchor =
                || Page::read(target.to_str().unwrap()).anchors().iter().any(|it| it == anchor);
            if !(root().join(&target).exists() && (anchor.is_empty() || has_anchor())) {
                broken.push(format!("{}: {link}", page.path));
            }
            checked += 1;
        }
    }
    assert!(checked > 100, "only {checked} links were found");
    assert!(broken.is_empty(), "these links lead nowhere: {broken:#?}");
}
