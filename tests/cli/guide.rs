//! The examples of `docs/guide.md` print what the page says.

use crate::shell::Shell;

const GUIDE: &str = include_str!("../../docs/guide.md");

/// Returns each `$ command` of the guide's console blocks, with the output shown under it.
fn examples() -> Vec<(&'static str, String)> {
    let mut examples = Vec::new();
    for block in GUIDE.split("```console\n").skip(1) {
        assert!(block.starts_with("$ "), "a block must start with a command: {block}");
        for line in block.lines().take_while(|line| *line != "```") {
            match line.strip_prefix("$ ") {
                Some(command) => examples.push((command, String::new())),
                None => examples.last_mut().unwrap().1.extend([line, "\n"]),
            }
        }
    }
    examples
}

/// Returns each pipeline in the guide's table, with the command that replaces it.
fn replacements() -> Vec<[String; 2]> {
    let table = GUIDE.lines().skip_while(|line| *line != "| Pipeline | Command |");
    let cells = |row: &str| {
        let (pipeline, command) = row.split_once("` | `").expect(row);
        [pipeline, command].map(|cell| cell.trim_matches(['|', ' ', '`']).replace(r"\|", "|"))
    };
    table.skip(2).take_while(|row| !row.is_empty()).map(cells).collect()
}

/// Returns the lines without leading spaces, since `uniq -c` and `wc` pad their numbers to other widths on macOS.
fn unpadded(output: &str) -> Vec<&str> {
    output.lines().map(|line| line.trim_start_matches(' ')).collect()
}

#[test]
fn every_example_and_replacement_prints_what_the_guide_says() {
    let (shell, examples, replacements) = (Shell::new(), examples(), replacements());
    assert!(!examples.is_empty(), "the guide has no examples");
    assert!(!replacements.is_empty(), "the guide has no table of pipelines");

    for (index, (command, output)) in examples.iter().enumerate() {
        // A `cat` of a file that no earlier command names defines an input, so the test creates that file.
        let is_new = |name: &&str| examples[..index].iter().all(|(it, _)| !it.contains(name));
        if let Some(name) = command.strip_prefix("cat ").filter(is_new) {
            shell.write(name, output);
        }
        assert_eq!(shell.output(command), *output, "{command}");
    }

    for [pipeline, command] in &replacements {
        let expected = shell.output(pipeline);
        assert!(!expected.is_empty(), "{pipeline} prints nothing");
        assert_eq!(unpadded(&shell.output(command)), unpadded(&expected), "{command}");
    }
}
