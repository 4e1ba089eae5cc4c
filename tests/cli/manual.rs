//! Help, completions and the manual page.

use crate::shell::Shell;

const COMMANDS: &str = "top count summarize first select dedup intersect subtract join shuffle sort info lookup generate completions man";

#[test]
fn every_command_has_examples_in_its_help_and_a_section_in_the_manual() {
    let shell = Shell::new();
    let page = shell.output("linemill man");
    assert!(page.contains(".TH linemill 1"));
    for command in COMMANDS.split(' ') {
        let help = shell.output(&format!("linemill {command} --help"));
        let examples = help.split_once("Examples:\n").expect(command).1;
        assert!(examples.contains(&format!("linemill {command}")), "{help}");
        assert!(page.contains(&format!(".SH {}\n", command.to_uppercase())), "{command}");
    }
}

#[test]
fn the_short_help_fits_on_one_screen_and_leads_to_the_full_one() {
    let shell = Shell::new();
    // In `sort`, -h is GNU's flag for sizes.
    for command in COMMANDS.split(' ').filter(|&command| command != "sort").chain([""]) {
        let help = shell.output(&format!("COLUMNS=80 linemill {command} -h"));
        // The last row of the screen holds the prompt.
        assert!(help.lines().count() < 24, "{help}");
        assert!(help.lines().all(|line| line.len() <= 80), "{help}");
        assert!(help.contains(" --help`"), "{help}");
        assert!(help.contains(&format!("\n  linemill {command}")) || command.is_empty(), "{help}");
    }
    let (short, full) = (shell.output("linemill top -h"), shell.output("linemill top --help"));
    assert!(short.contains("--least") && short.contains("--memory") && !short.contains("--trim"));
    assert!(full.contains("--trim"));
    let overview = shell.output("linemill -h");
    assert!(COMMANDS.split(' ').all(|command| overview.contains(&format!("\n  {command} "))));
    assert_eq!(shell.output("linemill 2>&1 || true"), overview);
}

#[test]
fn the_name_of_another_tool_leads_to_the_command_for_its_job() {
    let shell = Shell::new();
    shell.assert_refuses("linemill uniq -c", &["`linemill dedup`", "`linemill count`"]);
    shell.assert_refuses(
        "linemill comm a b",
        &["`linemill intersect A B`", "`linemill subtract A B`"],
    );
    shell.assert_refuses("linemill union a b", &["`linemill dedup A B`"]);
    shell.assert_refuses("linemill sample -n 5", &["`linemill shuffle -n N`"]);
    shell.assert_refuses("linemill stats", &["`linemill summarize`"]);
    shell.assert_refuses("linemill help uniq", &["`linemill dedup`"]);
}

#[test]
fn bash_completes_commands_and_flags() {
    let complete = "eval \"$(linemill completions bash)\"; COMP_WORDS=(linemill top --whe); \
        COMP_CWORD=2; _linemill linemill --whe top; echo $COMPREPLY";
    assert_eq!(Shell::new().output(complete), "--where\n");
}
