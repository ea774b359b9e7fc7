//! Tries what can be tried of a contract's commands before the artifact exists: whether their programs do.

use super::contract::Contract;
use crate::flow::{Cx, Effect, Flow, Transaction};
use crate::text;
use crate::view::{ActionKind, DiagnosticCode, Offer};

const BUILT_IN: [&str; 9] = [
    "cd", "exec", "export", "set", "source", "true", "echo", "test", "exit",
];

/// The programs that a line looks for on the PATH. One that is named by a path may be what is being built.
fn programs(line: &str) -> Vec<String> {
    let words = shell_words::split(line).unwrap_or_default();
    let is_name = |word: &&String| {
        word.chars()
            .all(|c| c.is_alphanumeric() || "-_+".contains(c) || c == '.')
            && *word != "."
    };
    let commands = words.split(|word| ["&&", "|", ";"].contains(&word.as_str()));
    let first_words =
        commands.filter_map(|command| command.iter().find(|word| !word.contains('=')));
    first_words
        .filter(is_name)
        .filter(|word| !BUILT_IN.contains(&word.as_str()))
        .cloned()
        .collect()
}

pub fn try_first(cx: &mut Cx, contract: &Contract) -> Flow<()> {
    let wanted: Vec<String> = [&contract.build, &contract.entry]
        .into_iter()
        .flat_map(|line| programs(line))
        .collect();
    let path = format!("programs/{}", text::digest(&wanted));
    let accepted = format!("{path}/accepted");
    let lacking: Vec<String> = cx.effect(
        &path,
        "Looking for the contract's programs",
        Effect::Uninstalled(wanted),
    )?;
    if lacking.is_empty() || cx.has(&accepted) {
        return Ok(());
    }

    cx.offer(
        Offer::fixed(ActionKind::Retry, "Retry", Transaction::go().forget(&path)).subject(&path),
    );
    cx.offer(
        Offer::fixed(
            ActionKind::Proceed,
            "Proceed anyway",
            Transaction::go().fact(&accepted, true),
        )
        .subject(accepted),
    );
    let fault = format!(
        "The contract's Entry or Build needs `{}`, which is not on the PATH, so nothing was built. Install it or mend the contract, then retry. Proceed if the build installs it.",
        lacking.join("`, `")
    );
    cx.stop(DiagnosticCode::Failed, cx.home(), fault)
}
