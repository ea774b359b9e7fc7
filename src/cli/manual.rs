//! `socratic man`: one page that holds every command.

use super::arguments::Arguments;
use anyhow::Result;
use clap::CommandFactory;
use clap_mangen::Man;

fn add_commands(parent: &clap::Command, page: &mut String) -> Result<()> {
    for command in parent
        .get_subcommands()
        .filter(|command| !command.is_hide_set())
    {
        let (man, mut parts) = (Man::new(command.clone()), Vec::new());
        man.render_synopsis_section(&mut parts)?;
        man.render_description_section(&mut parts)?;
        man.render_options_section(&mut parts)?;
        *page += &format!(".SH \"{}\"\n", command.get_bin_name().unwrap_or_default());
        let parts = String::from_utf8(parts)?;
        page.extend(parts.split_inclusive('\n').map(|line| {
            if line.starts_with(".SH") {
                ".PP\n"
            } else {
                line
            }
        }));
        add_commands(command, page)?;
    }
    Ok(())
}

pub fn page() -> Result<String> {
    let mut command = Arguments::command().disable_help_subcommand(true);
    command.build();
    let (man, mut head) = (Man::new(command.clone()), Vec::new());
    man.render_title(&mut head)?;
    man.render_name_section(&mut head)?;
    man.render_synopsis_section(&mut head)?;
    man.render_options_section(&mut head)?;
    let mut page = String::from_utf8(head)?;
    add_commands(&command, &mut page).map(|()| page)
}
