//! A generator and an evaluator agree on the contract. They exchange versions of it, and no reasoning.

use super::contract::Contract;
use super::roles;
use crate::doc::render;
use crate::flow::{Check, Cx, Flow, Role, Step, Surface};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

const EXCHANGES: usize = 3;

#[derive(Serialize, Deserialize, JsonSchema)]
struct Reply {
    /// What is wrong with the contract, a line each. Empty if you agree to it.
    objections: Vec<String>,
    /// With objections: the whole contract as you would have it.
    #[serde(default)]
    #[schemars(with = "Contract")]
    contract: Option<Contract>,
}

fn check(contract: &mut Contract, labels: &[String], check: &Check) -> Result<(), String> {
    if let Some(fault) = contract
        .grounding
        .iter()
        .find_map(|ground| ground.fault(check.read))
    {
        return Err(fault);
    }
    for (at, it) in contract.criteria.iter().enumerate() {
        let well_formed = it
            .id
            .strip_prefix('C')
            .is_some_and(|number| number.parse::<u32>().is_ok())
            && !it.example.trim().is_empty();
        if !well_formed
            || contract.criteria[..at]
                .iter()
                .any(|other| other.id == it.id)
            || !(labels.contains(&it.issue) || it.issue == "integration")
        {
            return Err(format!(
                "`{}` needs an id of its own such as C7, an example, and as its issue one of: {}, integration.",
                it.id,
                labels.join(", ")
            ));
        }
    }
    let wanted = labels
        .iter()
        .map(|label| (label.as_str(), 10..=20))
        .chain((labels.len() > 1).then_some(("integration", 3..=8)));
    for (label, range) in wanted {
        let count = contract
            .criteria
            .iter()
            .filter(|it| it.issue == label)
            .count();
        if count == 0 || (!range.contains(&count) && !check.asked_before) {
            return Err(format!(
                "{label} has {count} criteria, and should have {} to {}.",
                range.start(),
                range.end()
            ));
        }
    }
    if contract.entry.trim().is_empty() {
        Err("`entry` is empty.".to_owned())
    } else {
        Ok(())
    }
}

/// Returns the contract and what stays disputed. After the last exchange the evaluator's version stands.
pub fn negotiate(
    cx: &mut Cx,
    issues: &str,
    labels: &[String],
    surface: Surface,
) -> Flow<(Contract, Vec<String>)> {
    fn step<T: JsonSchema + Serialize + serde::de::DeserializeOwned + 'static>(
        role: &'static Role,
        label: String,
        issues: &str,
        surface: Surface,
        contract: Option<&Contract>,
    ) -> Step<T> {
        let version = contract
            .map(|contract| render::document("Contract", &contract.sections(&[])))
            .unwrap_or_default();
        Step::new(role, label)
            .input("issues", issues)
            .input("surface", surface.name())
            .input("contract", version)
    }
    let mut standing: (Option<Contract>, Vec<String>) = Default::default();
    for exchange in 1..=EXCHANGES {
        let proposed: Contract = cx.agent(&format!("exchange/{exchange}/generator"), || {
            let labels = labels.to_vec();
            let step = step(
                &roles::GENERATOR,
                format!("Proposing the contract, exchange {exchange}"),
                issues,
                surface,
                standing.0.as_ref(),
            );
            step.input("objections", standing.1.join("\n"))
                .check(move |contract, against| check(contract, &labels, against))
        })?;
        let reply: Reply = cx.agent(&format!("exchange/{exchange}/evaluator"), || {
            let labels = labels.to_vec();
            step(
                &roles::NEGOTIATOR,
                format!("Challenging the contract, exchange {exchange}"),
                issues,
                surface,
                Some(&proposed),
            )
            .check(
                move |reply: &mut Reply, against| match &mut reply.contract {
                    _ if reply.objections.is_empty() => Ok(()),
                    Some(contract) => check(contract, &labels, against),
                    None => Err(
                        "With objections, give the whole contract as you would have it.".to_owned(),
                    ),
                },
            )
        })?;
        if reply.objections.is_empty() {
            return Ok((proposed, Vec::new()));
        }
        standing = (reply.contract, reply.objections);
    }
    Ok((standing.0.unwrap_or_default(), standing.1))
}
