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
fn bash_completes_commands_and_flags() {
    let complete = "eval \"$(linemill completions bash)\"; COMP_WORDS=(linemill top --whe); \
        COMP_CWORD=2; _linemill linemill --whe top; echo $COMPREPLY";
    assert_eq!(Shell::new().output(complete), "--where\n");
}
