//! `overhand completions` and `overhand manual`, made from the definitions that parse arguments.

use std::process::ExitCode;

use anyhow::Result;
use clap::{Arg, ArgAction, Command, ValueHint};
use clap_mangen::Man;
use overhand_streaming::{EXAMPLES, OPTIONS};

use crate::console;

/// clap has no long options with one dash. Streaming's are given this prefix, which is taken out
/// of the generated text together with the second dash.
const ONE_DASH: &str = "ONEDASH";

/// Print a script that completes overhand's arguments in a shell
#[derive(clap::Args)]
#[command(after_help = "Examples:
  source <(overhand completions bash)
  overhand completions zsh > ~/.zfunc/_overhand
  overhand completions fish > ~/.config/fish/completions/overhand.fish")]
pub struct Completions {
    shell: clap_complete::Shell,
}

/// Print the manual page
#[derive(clap::Args)]
#[command(after_help = "Examples:
  overhand manual | man -l -
  overhand manual > ~/.local/share/man/man1/overhand.1")]
pub struct Manual {}

pub fn completions(Completions { shell }: Completions, command: Command) -> Result<ExitCode> {
    let mut script = Vec::new();
    clap_complete::generate(shell, &mut with_streaming_options(command), "overhand", &mut script);
    let script = String::from_utf8(script)?.replace(&format!("--{ONE_DASH}"), "-");
    // fish names an option without its dashes, after a flag for its kind.
    console::print(script.replace(&format!("-l {ONE_DASH}"), "-o ").replace(ONE_DASH, ""))?;
    Ok(ExitCode::SUCCESS)
}

/// Prints the manual as one page, with a section for each subcommand.
pub fn manual(command: Command) -> Result<ExitCode> {
    let mut command = with_streaming_options(command).disable_help_subcommand(true);
    command.build();
    let mut page = Vec::new();
    let man = Man::new(command.clone());
    man.render_title(&mut page)?;
    man.render_name_section(&mut page)?;
    man.render_synopsis_section(&mut page)?;
    man.render_options_section(&mut page)?;
    let mut page = String::from_utf8(page)? + &examples(&command);
    add_sections(&command, &mut page)?;
    console::print(page.replace(&format!(r"\-\-{ONE_DASH}"), r"\-"))?;
    Ok(ExitCode::SUCCESS)
}

fn add_sections(parent: &Command, page: &mut String) -> Result<()> {
    for command in parent.get_subcommands().filter(|command| !command.is_hide_set()) {
        let name = command.get_bin_name().unwrap_or_default().to_uppercase();
        let about = command.get_about().map(ToString::to_string).unwrap_or_default();
        let usage = command.clone().render_usage().to_string().replace("Usage: ", "");
        *page += &format!(".SH \"{name}\"\n{}\n.PP\n.B {}\n", escaped(&about), escaped(&usage));
        let mut options = Vec::new();
        let is_everywhere = |option: &Arg| ["quiet", "help"].contains(&option.get_id().as_str());
        let own =
            command.clone().mut_args(|it| if is_everywhere(&it) { it.hide(true) } else { it });
        Man::new(own).render_options_section(&mut options)?;
        *page += &String::from_utf8(options)?.replace(".SH OPTIONS\n", "");
        *page += &examples(command);
        add_sections(command, page)?;
    }
    Ok(())
}

fn examples(command: &Command) -> String {
    let unfilled = |text: String| format!(".PP\n.nf\n{}\n.fi\n", escaped(&text));
    command.get_after_help().map(ToString::to_string).map(unfilled).unwrap_or_default()
}

/// `text` as roff takes it literally.
fn escaped(text: &str) -> String {
    text.replace('\\', r"\e").replace('-', r"\-").replace('\'', r"\(aq").replace("\n.", "\n\\&.")
}

fn with_streaming_options(command: Command) -> Command {
    let options = OPTIONS.iter().map(|row| {
        let name = &*format!("{ONE_DASH}{}", row.name).leak();
        let option = Arg::new(name).long(name).help(row.about);
        match row.value {
            value if value.is_empty() || value.starts_with("[=") => {
                option.action(ArgAction::SetTrue)
            }
            value => {
                option.action(ArgAction::Append).value_name(value).value_hint(ValueHint::AnyPath)
            }
        }
    });
    command.mut_subcommands(|parsed| {
        if parsed.get_name() != "streaming" {
            return parsed;
        }
        let about = parsed.get_about().cloned().unwrap_or_default();
        Command::new("streaming")
            .about(about)
            .disable_help_flag(true)
            .args(options.clone())
            .after_help(EXAMPLES)
    })
}
