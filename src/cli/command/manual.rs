//! `linemill completions` and `linemill man`

use std::io;

use clap::{Args, Command};
use clap_complete::Shell;
use clap_mangen::Man;

use crate::error::Result;
use crate::store::output_file::OutputFile;

const COMPLETIONS_EXAMPLES: &str = "\
Examples:
  linemill completions bash > ~/.local/share/bash-completion/completions/linemill
  linemill completions fish > ~/.config/fish/completions/linemill.fish";

const MAN_EXAMPLES: &str = "\
Examples:
  linemill man | man -l -
  linemill man > ~/.local/share/man/man1/linemill.1";

/// Print the script that lets a shell complete commands and flags
#[derive(Args)]
#[command(after_help = COMPLETIONS_EXAMPLES)]
pub struct CompletionsCommand {
    /// The shell that it is for
    shell: Shell,
}

/// Print the manual page, with a section for each command
#[derive(Args)]
#[command(after_help = MAN_EXAMPLES)]
pub struct ManCommand {}

impl CompletionsCommand {
    pub fn run(self, mut program: Command) -> Result<()> {
        // The script goes to memory first, because the generator panics if a write fails.
        let mut script = Vec::new();
        clap_complete::generate(self.shell, &mut program, "linemill", &mut script);
        OutputFile::stdout()?.put(&script)
    }
}

impl ManCommand {
    pub fn run(self, program: Command) -> Result<()> {
        let mut output = OutputFile::stdout()?;
        let page = page(program).map_err(output.explainer())?;
        output.put(&page)
    }
}

fn page(program: Command) -> io::Result<Vec<u8>> {
    let (mut program, mut page) = (program.disable_help_subcommand(true), Vec::new());
    let front = Man::new(program.clone());
    front.render_title(&mut page)?;
    front.render_name_section(&mut page)?;
    front.render_synopsis_section(&mut page)?;
    program.build();
    for command in program.get_subcommands_mut() {
        // Each command's section is its help, laid out as on a terminal.
        let help = command.render_long_help().to_string().replace('\\', r"\e").replace('-', r"\-");
        page.extend(format!(".SH {}\n.nf\n", command.get_name().to_uppercase()).bytes());
        help.lines().for_each(|line| page.extend(format!("\\&{line}\n").bytes()));
        page.extend(b".fi\n");
    }
    Ok(page)
}
