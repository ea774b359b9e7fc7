//! Dialectic review: structured opposition and an impartial synthesis, in four modes.

mod modes;
mod phases;
mod report;
mod start;
mod test_first;

pub use modes::Mode;

use crate::doc::patch::Patch;
use crate::doc::render;
use crate::flow::{Cx, Effect, Flow, Transaction, Workflow};
use crate::text::count;
use crate::view::{ActionKind, Offer, Place};
use phases::{Hearing, Subject};
use serde::{Deserialize, Serialize};

const FOLDER: &str = ".socratic/dialectic";
const MOST_AGENTS: usize = 12;

pub const WORKFLOW: Workflow = Workflow {
    name: "dialectic",
    folders: &[FOLDER],
    roles: &modes::ROLES,
    starts: start::STARTS,
    recognise: |file, text| super::titled(file, text, FOLDER, "dialectic"),
    begin,
    run,
};

#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Request {
    /// The focus, in plain words.
    pub ticket: String,
    pub mode: Mode,
    pub agents: Option<[usize; 3]>,
    pub lens: String,
    pub test_first: bool,
    pub audit: bool,
    pub files: Vec<String>,
    pub diff: Option<String>,
    /// A file, and the text that is selected in it.
    pub selection: Option<(String, String)>,
    /// A file, and the title of one of its sections.
    pub passage: Option<(String, String)>,
    pub options: Vec<String>,
}

impl Request {
    fn counts(&self) -> [usize; 3] {
        let usual = self.mode.method().agents;
        // Every option has its advocate and its opponent, whatever numbers are asked for.
        [0, 1, 2].map(|phase| match (usual[phase], self.agents) {
            (None, asked) => asked
                .map_or(0, |asked| asked[phase])
                .max(self.options.len()),
            (Some(usual), asked) => asked.map_or(usual, |asked| asked[phase]),
        })
    }

    /// How many agents it starts.
    pub fn size(&self) -> usize {
        self.counts().iter().sum::<usize>() + usize::from(self.audit)
    }
}

/// Offers to start a dialectic from another run's gate.
pub fn offer(cx: &mut Cx, request: Request) {
    let (name, size) = (request.mode.method().name, request.size());
    let mut argument = serde_json::json!(request);
    argument["workflow"] = "dialectic".into();
    argument["ticket"] = format!("{name} {}", request.ticket).into();
    cx.offer(
        Offer::fixed(
            ActionKind::Start,
            format!("Run a {name} ({})", count(size, "agent")),
            Transaction::spawning(argument),
        )
        .subject(name),
    );
}

fn begin(name: &str, request: &serde_json::Value, _now: &str) -> Result<Transaction, String> {
    let mut request: Request = super::parse_request(request)?;
    if request.mode == Mode::Tradeoff && request.options.is_empty() {
        let focus = [" vs. ", " versus ", " VS "]
            .iter()
            .fold(request.ticket.clone(), |focus, word| {
                focus.replace(word, " vs ")
            });
        request.options = focus
            .split(if focus.contains(" vs ") {
                " vs "
            } else {
                " or "
            })
            .map(|option| option.trim().to_owned())
            .collect();
    }
    let fault = match () {
        () if request.ticket.trim().is_empty() => "Say what this is about.".to_owned(),
        () if request.mode == Mode::Tradeoff && request.options.len() < 2 => {
            "A tradeoff needs its options. Write them as `A vs B`, or give each with --option."
                .to_owned()
        }
        () if request.test_first && request.mode != Mode::Review => {
            "--test-first is for review mode only.".to_owned()
        }
        () if request
            .counts()
            .iter()
            .any(|agents| !(1..=MOST_AGENTS).contains(agents)) =>
        {
            format!("Each phase takes from 1 to {MOST_AGENTS} agents.")
        }
        () => {
            let ([first, second, third], lens) = (
                request.counts(),
                if request.lens.is_empty() {
                    "none"
                } else {
                    &request.lens
                },
            );
            let text = format!(
                "# Dialectic: {name}\n\nMode: {}. Agents: {first}-{second}-{third}. Lens: {}.\n\n## Subject\n{}\n",
                request.mode.method().name,
                render::inline(lens),
                render::block(&request.ticket)
                    + &request
                        .files
                        .iter()
                        .chain(request.selection.iter().map(|(file, _)| file))
                        .map(|file| format!("\n- {}", render::code(file)))
                        .collect::<String>()
            );
            return Ok(
                super::opening(&request, &format!("{FOLDER}/{name}.md"), text)
                    .notice(format!("Starting {}.", count(request.size(), "agent"))),
            );
        }
    };
    Err(fault)
}

fn gather(cx: &mut Cx, request: &Request, diff: Option<String>) -> Flow<Subject> {
    let mentioned = request
        .ticket
        .split_whitespace()
        .take(50)
        .map(|word| word.trim_matches(['`', ',', '"']))
        .filter(|word| word.contains('.') && !word.ends_with('.') && cx.doc(word).is_some());
    let mut names: Vec<String> = request
        .files
        .iter()
        .cloned()
        .chain(mentioned.map(str::to_owned))
        .collect();
    names.retain(|name| {
        request
            .selection
            .as_ref()
            .is_none_or(|(file, _)| file != name)
    });
    names.sort();
    names.dedup();
    let mut texts = names
        .into_iter()
        .map(|file| Ok((file.clone(), super::named_text(cx, &file)?)))
        .collect::<Flow<Vec<_>>>()?;
    texts.extend(request.selection.clone());
    texts.extend(
        request
            .passage
            .iter()
            .filter_map(|(file, title)| Some((file.clone(), cx.doc(file)?.section_prose(title)))),
    );
    Ok(Subject {
        texts,
        diff: diff.unwrap_or_default(),
        memory: cx
            .doc("MEMORY.md")
            .map(|doc| crate::text::clip(doc.text(), 32_000).into_owned())
            .unwrap_or_default(),
    })
}

fn run(cx: &mut Cx) -> Flow<()> {
    let file = format!("{FOLDER}/{}.md", cx.name);
    let doc = cx.main(&file)?;
    let Some(request) = super::request::<Request>(cx) else {
        return Ok(());
    };
    cx.status("closed");
    if cx.has("closed") {
        return Ok(());
    }
    cx.status("arguing");
    let (round, objection): (usize, String) = cx.fact("round").unwrap_or((1, String::new()));
    let path = format!("round/{round}");
    let diff = request
        .diff
        .as_ref()
        .map(|base| {
            cx.effect(
                &format!("{path}/diff"),
                "Taking the diff",
                Effect::Diff {
                    base: Some(base.clone()),
                },
            )
        })
        .transpose()?;
    let subject = cx.pin(&format!("{path}/subject"), "Reading the subject", |cx| {
        gather(cx, &request, diff)
    })?;
    let hearing = Hearing {
        request: &request,
        subject: &subject,
        path: &path,
        objection: &objection,
    };
    let write = |cx: &mut Cx, part: &str, title: &str, body: String| {
        let (id, title) = (
            format!("{path}/{part}"),
            if round > 1 {
                format!("{title} (round {round})")
            } else {
                title.to_owned()
            },
        );
        let entry = Transaction::default().patch(&file, Patch::entry(&id, &title, &body));
        cx.record(&format!("{id}/written"), "Writing the report", |_| entry)
    };
    let phases = &request.mode.method().phases;
    let points = hearing.open(cx)?;
    write(cx, "1", phases[0].title, report::points(&points))?;
    let responses = if request.test_first {
        test_first::run(cx, &hearing, &points)?
    } else {
        hearing.oppose(cx, &points)?
    };
    write(cx, "2", phases[1].title, report::responses(&responses))?;
    let judgments = hearing.judge(cx, &points, &responses)?;
    let summary = report::summary(&request, &points, &judgments);
    write(cx, "3", "Summary", summary.clone())?;
    report::show(cx, &hearing, &doc, &points, &responses, &judgments);
    let audit = request
        .audit
        .then(|| hearing.audit(cx, &summary))
        .transpose()?;
    audit
        .iter()
        .try_for_each(|audit| write(cx, "audit", "Hostile Audit", report::audit(audit)))?;
    let latest = |title: &str| {
        doc.sections()
            .filter(|section| section.level() == 2 && section.title().starts_with(title))
            .last()
    };
    cx.view.reading = ["Summary", "Hostile Audit"]
        .into_iter()
        .filter_map(latest)
        .map(|section| Place::new(&file, section.span()))
        .collect();
    cx.offer(
        Offer::fixed(
            ActionKind::Close,
            "Close session, and clear its findings",
            Transaction::default().fact("closed", true),
        )
        .lens(cx.home()),
    );
    let Some(audit) = audit.filter(|audit| audit.rejects()) else {
        cx.status("done");
        let files: std::collections::BTreeSet<&str> = cx
            .view
            .diagnostics
            .iter()
            .map(|item| item.place.file.as_str())
            .filter(|other| *other != file)
            .collect();
        let marked = if files.is_empty() {
            String::new()
        } else {
            format!(
                " Findings are underlined in {}.",
                Vec::from_iter(files).join(", ")
            )
        };
        let notice = Transaction::default().notice(format!("Done. The report is {file}.{marked}"));
        return cx.record(&format!("{path}/ended"), "Ending", |_| notice);
    };
    cx.status("redo-advised");
    let again = Transaction::go()
        .withdraw_approval()
        .fact("round", (round + 1, report::audit(&audit)));
    cx.offer(
        Offer::fixed(
            ActionKind::Retry,
            format!(
                "Redo the dialectic, with the audit in hand ({})",
                count(request.size(), "agent")
            ),
            again,
        )
        .about([&path])
        .lens(cx.home()),
    );
    cx.gate(
        cx.home(),
        format!(
            "NO — REDO. The hostile auditor does not trust this synthesis: {}",
            audit.counter_argument
        ),
    )
}
