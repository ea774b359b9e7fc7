//! Seeded workspaces of sessions, one of which stands at gate 2 with a plan of a given length.

use crate::support::World;

pub const OPEN: &str = ".socratic/open-plan.md";
const SESSION: &str =
    include_str!("../../tests/fixtures/skill/states/plan-pending/expiring-links.md");
const PLAN: &str =
    include_str!("../../tests/fixtures/skill/states/plan-pending/expiring-links-plan.md");
const CLOSED: [&str; 2] = [
    include_str!("../../tests/fixtures/skill/states/closed/expiring-links.md"),
    include_str!("../../tests/fixtures/skill/states/closed/expiring-links-plan.md"),
];

/// Wrapped paragraphs and lists, made of the sample plan's own words.
fn prose(lines: usize) -> Vec<String> {
    let words: Vec<&str> = PLAN
        .split_whitespace()
        .filter(|word| word.chars().all(char::is_alphabetic))
        .collect();
    let mut random = fastrand::Rng::with_seed(1);
    let mut line = |index: usize| {
        let sentence = (0..11)
            .map(|_| words[random.usize(..words.len())])
            .collect::<Vec<_>>()
            .join(" ");
        match index % 10 {
            5 | 9 => String::new(),
            6..=8 => format!("- {sentence}."),
            2 => format!("`item_{index}` **needs** {sentence}"),
            _ => format!("Then {sentence}."),
        }
    };
    (0..lines).map(&mut line).collect()
}

/// One in ten of the other sessions is open, and the rest are closed.
pub fn make(sessions: usize, lines: usize, findings: usize) -> World {
    let world = World::new();
    for index in 1..sessions {
        let [session, plan] = if index % 10 == 0 {
            [SESSION, PLAN]
        } else {
            CLOSED
        };
        world.write(&format!(".socratic/s{index}.md"), session);
        world.write(&format!(".socratic/s{index}-plan.md"), plan);
    }
    let body = prose(lines - PLAN.lines().count() - findings);
    let quoted = body
        .iter()
        .filter(|line| line.starts_with("Then"))
        .step_by((body.len() * 4 / 10 / findings.max(1)).max(1))
        .take(findings);
    let bullets: String = quoted
        .map(|line| {
            format!("- \"{line}\" — nothing establishes this, and the plan fails without it.\n")
        })
        .collect();
    let review = if findings == 0 {
        String::new()
    } else {
        format!(
            "\n## CRITIC_REVIEW\ntarget: plan\ntimestamp: 2027-01-01T00:00:00Z\n\n### Load-bearing assumptions\n{bullets}"
        )
    };
    world.write(".socratic/open.md", SESSION);
    world.write(
        OPEN,
        &(PLAN.replace(
            "## Selected plan\n",
            &format!("## Selected plan\n{}\n\n", body.join("\n")),
        ) + &review),
    );
    world.write(".gitignore", ".socratic/\n");
    world.commit();
    world
}
