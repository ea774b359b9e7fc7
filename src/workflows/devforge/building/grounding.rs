//! Checks what the contract relies on, as the user has left it.

use super::contract::{Contract, Ground};
use super::keys;
use crate::flow::effect::FindMissing;
use crate::flow::{Cx, Flow};
use crate::proof::citation;
use crate::view::{DiagnosticCode, Place};

/// Looks each EXISTS up, and has the user acknowledge each new store.
pub fn check(cx: &mut Cx, contract: &Contract, commit: &str) -> Flow<()> {
    let negotiated = cx.fact(&keys::GROUNDED).unwrap_or_default();
    for ground in &contract.grounding {
        let is_checked = negotiated
            .iter()
            .any(|(name, evidence)| *name == ground.name && *evidence == ground.evidence);
        if !is_checked {
            check_in_work_tree(cx, ground)?;
        }
        if ground.is_new_store() {
            acknowledge_store(cx, ground)?;
        }
    }

    check_in_commit(cx, contract, commit)
}

fn place_of(cx: &Cx, ground: &Ground) -> Place {
    Place::new(&cx.home().file, ground.span.clone())
}

fn check_in_work_tree(cx: &mut Cx, ground: &Ground) -> Flow<()> {
    match ground.check(&|file| Some(cx.doc(file)?.text().to_owned())) {
        Ok(()) => Ok(()),
        Err(fault) => cx.stop(DiagnosticCode::Format, place_of(cx, ground), fault),
    }
}

fn acknowledge_store(cx: &mut Cx, store: &Ground) -> Flow<()> {
    let warning = format!(
        "The contract adds a new persistent store, `{}`: {} Proceed if that is right, or edit the \
         contract.",
        store.name, store.evidence
    );
    cx.acknowledge(
        &keys::store_acknowledged(store),
        place_of(cx, store),
        &warning,
        [],
    )
}

/// The contract's authors have read the work tree, but builders get only the commit.
fn check_in_commit(cx: &mut Cx, contract: &Contract, commit: &str) -> Flow<()> {
    let names: Vec<(String, String)> = contract.existing().filter_map(file_and_name).collect();
    if names.is_empty() {
        return Ok(());
    }

    let key = keys::missing_from_commit(&names);
    let find_missing = FindMissing {
        commit: commit.to_owned(),
        names,
    };
    let missing = cx.effect(&key, "Looking the grounding up in the commit", find_missing)?;

    let is_missing =
        |ground: &&Ground| file_and_name(ground).is_some_and(|pair| missing.contains(&pair));
    let Some(ground) = contract.existing().find(is_missing) else {
        return Ok(());
    };
    let fault = format!(
        "`{}` is in your work tree, but not in the commit that builders start from. Call it NEW, \
         or commit it and start again.",
        ground.name
    );
    cx.stop(DiagnosticCode::Format, place_of(cx, ground), fault)
}

/// The first file that a ground cites, and the name that is to stand there.
fn file_and_name(ground: &Ground) -> Option<(String, String)> {
    let file = citation::citations(&ground.evidence).first()?.path;
    Some((file.to_owned(), ground.name.clone()))
}
