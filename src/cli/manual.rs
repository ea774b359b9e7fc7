//! What is generated from the grammar: the manual page, and completions.

use super::arguments::Cli;
use anyhow::Result;
use clap::CommandFactory;
use clap_complete::Shell;
use clap_mangen::Man;

pub fn completions(shell: Shell) -> String {
    let mut script = Vec::new();
    clap_complete::generate(shell, &mut Cli::command(), "socratic", &mut script);
    String::from_utf8_lossy(&script).into_owned()
}

/// One page that holds every command, in roff.
pub fn page() -> Result<String> {
    let mut command = Cli::command().disable_help_subcommand(true);
    command.build();

    let man = Man::new(command.clone());
    let mut head = Vec::new();
    man.render_title(&mut head)?;
    man.render_name_section(&mut head)?;
    man.render_synopsis_section(&mut head)?;
    man.render_options_section(&mut head)?;

    let mut page = String::from_utf8(head)?;
    add_commands(&command, &mut page)?;
    Ok(page)
}

fn add_commands(parent: &clap::Command, page: &mut String) -> Result<()> {
    for command in parent.get_subcommands() {
        if command.is_hide_set() {
            continue;
        }

        let man = Man::new(command.clone());
        let mut sections = Vec::new();
        man.render_synopsis_section(&mut sections)?;
        man.render_description_section(&mut sections)?;
        man.render_options_section(&mut sections)?;

        // The command gets one section, in which its own sections become paragraphs.
        *page += &format!(".SH \"{}\"\n", command.get_bin_name().unwrap_or_default());
        for line in String::from_utf8(sections)?.split_inclusive('\n') {
            *page += if line.starts_with(".SH") {
                ".PP\n"
            } else {
                line
            };
        }

        add_commands(command, page)?;
    }
    Ok(())
}
