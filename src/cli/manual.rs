//! The command reference, from the same definitions as `--help`.

use clap::{Arg, Command, CommandFactory};

fn row(arg: &Arg) -> String {
    let value =
        arg.get_value_names().map_or(arg.get_id().as_str().to_uppercase(), |names| names[0].to_string());
    let flag =
        arg.get_long().map(|long| format!("--{long}")).or(arg.get_short().map(|short| format!("-{short}")));
    let usage: Vec<String> =
        flag.into_iter().chain(arg.get_action().takes_values().then_some(value)).collect();
    let default = arg.get_default_values().first().filter(|_| arg.get_action().takes_values());
    let default = default.map(|value| format!(" [default: {}]", value.display())).unwrap_or_default();
    let cells = [
        format!("`{}`", usage.join(" ")),
        format!("{}{default}", arg.get_help().map(ToString::to_string).unwrap_or_default()),
    ];
    format!("| {} |\n", cells.map(|cell| cell.replace('|', "\\|")).join(" | "))
}

fn section(command: &Command, parents: &str) -> String {
    let name = format!("{parents}{}", command.get_name());
    let is_own = |arg: &&Arg| {
        !arg.is_hide_set() && arg.get_id() != "help" && (parents.is_empty() || !arg.is_global_set())
    };
    let rows: String = command.get_arguments().filter(is_own).map(row).collect();
    let table = if rows.is_empty() { rows } else { format!("| Argument | Meaning |\n|---|---|\n{rows}\n") };
    let below = command.get_subcommands().filter(|command| command.get_name() != "help");
    let below: String = below.map(|command| section(command, &format!("{name} "))).collect();
    format!("## {name}\n\n{}.\n\n{table}{below}", command.get_about().unwrap())
}

#[test]
fn the_reference_is_up_to_date() {
    let mut command = super::app::Cli::command();
    command.build();
    crate::generated::check("reference.md", &section(&command, ""));
}
