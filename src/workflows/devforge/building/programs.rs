//! Checks that the programs which a contract's commands need are installed, before anything is built.

use super::contract::Contract;
use super::keys;
use crate::flow::effect::FindUninstalled;
use crate::flow::{Cx, Flow, Transaction};
use crate::view::{ActionKind, DiagnosticCode, Offer};

const SEPARATORS: &[&str] = &["&&", "|", ";"];
const SHELL_BUILTINS: &[&str] = &[
    ".", "cd", "exec", "export", "set", "source", "true", "echo", "test", "exit",
];

/// Stops if one is missing, until the user retries or accepts that.
pub fn require_installed(cx: &mut Cx, contract: &Contract) -> Flow<()> {
    let programs = [programs_of(&contract.build), programs_of(&contract.entry)].concat();
    let key = keys::uninstalled(&programs);
    let accepted = keys::uninstalled_accepted(&programs);

    let label = "Looking for the contract's programs";
    let missing = cx.effect(&key, label, FindUninstalled { programs })?;
    if missing.is_empty() || cx.has(&accepted) {
        return Ok(());
    }

    let retry = Transaction::go().forget(&key);
    cx.offer(Offer::fixed(ActionKind::Retry, "Retry", retry).subject(key.as_str()));
    let proceed = Transaction::go().fact(&accepted, true);
    cx.offer(
        Offer::fixed(ActionKind::Proceed, "Proceed anyway", proceed).subject(accepted.as_str()),
    );

    let fault = format!(
        "The contract's Entry or Build needs `{}`, which is not on the PATH, so nothing was built. \
         Install it or mend the contract, then retry. Proceed if the build installs it.",
        missing.join("`, `")
    );
    cx.stop(DiagnosticCode::Failed, cx.home(), fault)
}

/// The programs that a command line looks for on the PATH.
fn programs_of(line: &str) -> Vec<String> {
    let words = shell_words::split(line).unwrap_or_default();

    let mut programs = Vec::new();
    for command in words.split(|word| SEPARATORS.contains(&word.as_str())) {
        // Assignments to variables may come before the program.
        if let Some(program) = command.iter().find(|word| !word.contains('='))
            && is_looked_up_on_path(program)
        {
            programs.push(program.clone());
        }
    }
    programs
}

/// A program that is named by a path may be what is being built, so it does not count.
fn is_looked_up_on_path(program: &str) -> bool {
    let is_bare_name = program
        .chars()
        .all(|c| c.is_alphanumeric() || "-_+.".contains(c));
    is_bare_name && !SHELL_BUILTINS.contains(&program)
}
