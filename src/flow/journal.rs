//! A run's private facts, and the records that change them.

use super::Grant;
use crate::doc::patch::Patch;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use std::collections::BTreeMap;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Fact {
    pub value: Value,
    /// Of the inputs that led to it.
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub digest: String,
    /// Rises with every fact of the run.
    #[serde(skip)]
    pub serial: u64,
}

/// Why a step ended without a result.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Stop {
    /// With the cause and the remedy.
    Failed(String),
    /// Nothing is wrong, but the user has to act or agree first.
    Held(String),
    Budget {
        spent: u64,
        allowance: u64,
    },
    Denied {
        grant: Grant,
        command: String,
    },
}

impl std::fmt::Display for Stop {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self {
            Self::Failed(cause) | Self::Held(cause) => f.write_str(cause),
            Self::Budget { spent, .. } => write!(f, "the budget is used up, at {spent} tokens."),
            Self::Denied { grant, .. } => write!(f, "a grant is needed: {grant}."),
        }
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Usage {
    pub requests: u64,
    /// Cached tokens included.
    pub input: u64,
    pub cached: u64,
    /// The part of the input that was written to the cache, which costs more.
    pub cache_written: u64,
    pub output: u64,
    /// In US dollars, where a price is known.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub cost: Option<f64>,
}

impl Usage {
    pub fn tokens(&self) -> u64 {
        self.input + self.output
    }

    pub fn add(&mut self, other: &Self) {
        self.requests += other.requests;
        self.input += other.input;
        self.cached += other.cached;
        self.cache_written += other.cache_written;
        self.output += other.output;
        self.cost = self.cost.into_iter().chain(other.cost).reduce(|a, b| a + b);
    }
}

impl std::fmt::Display for Usage {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let short = |tokens: u64| match tokens {
            0..1_000 => tokens.to_string(),
            1_000..1_000_000 => format!("{:.1}k", tokens as f64 / 1e3),
            _ => format!("{:.2}M", tokens as f64 / 1e6),
        };
        write!(f, "{} tokens", short(self.tokens()))?;
        if self.cached > 0 {
            write!(f, " ({} cached)", short(self.cached))?;
        }
        self.cost.map_or(Ok(()), |cost| {
            if cost < 0.1 {
                write!(f, ", ${cost:.4}")
            } else {
                write!(f, ", ${cost:.2}")
            }
        })
    }
}

/// What to put before the user after a decision.
#[derive(Clone, Debug, PartialEq)]
pub enum Reveal {
    /// The end of the line on which `marker` is last found after `after`.
    Line {
        file: String,
        after: String,
        marker: String,
    },
    Text {
        name: &'static str,
        text: String,
    },
    Log,
    Diff,
}

/// Changes that happen together or not at all: one line of the journal.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Transaction {
    /// Paths whose facts and stops, and all below them, are dropped first.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub forget: Vec<String>,
    /// Paths whose stops, and all below them, are lifted. The empty path is above all.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub lift: Vec<String>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub facts: Vec<(String, Fact)>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub patches: Vec<(String, Patch)>,
    /// Lets the run's needs start.
    #[serde(skip)]
    pub arm: bool,
    /// Ends the running steps at or below this path. The empty path also lets no more start.
    #[serde(skip)]
    pub cancel: Option<String>,
    #[serde(skip)]
    pub reveal: Option<Reveal>,
    /// Starts another run, as `socratic.start` would with this argument.
    #[serde(skip)]
    pub spawn: Option<Value>,
    /// Tells the user what has happened.
    #[serde(skip)]
    pub notice: Option<String>,
}

impl Transaction {
    /// A commit that sets the run going.
    pub fn go() -> Self {
        Self {
            arm: true,
            ..Self::default()
        }
    }

    pub fn revealing(reveal: Reveal) -> Self {
        Self {
            reveal: Some(reveal),
            ..Self::default()
        }
    }

    pub fn spawning(request: Value) -> Self {
        Self {
            spawn: Some(request),
            ..Self::default()
        }
    }

    pub fn fact(self, path: &str, value: impl Serialize) -> Self {
        self.result(
            path,
            serde_json::to_value(value).unwrap_or_default(),
            String::new(),
        )
    }

    pub fn result(mut self, path: &str, value: Value, digest: String) -> Self {
        self.facts.push((
            path.to_owned(),
            Fact {
                value,
                digest,
                serial: 0,
            },
        ));
        self
    }

    /// Adds a fact below `path`, after those that are there.
    pub fn push(self, path: &str, value: impl Serialize) -> Self {
        self.fact(&format!("{path}/"), value)
    }

    pub fn forget(mut self, path: &str) -> Self {
        self.forget.push(path.to_owned());
        self
    }

    pub fn lift(mut self, path: &str) -> Self {
        self.lift.push(path.to_owned());
        self
    }

    pub fn patch(mut self, file: &str, patch: Patch) -> Self {
        self.patches.push((file.to_owned(), patch));
        self
    }

    /// Sets the run's limit of tokens, if one is given.
    pub fn budget(self, tokens: Option<u64>) -> Self {
        tokens
            .into_iter()
            .fold(self, |commit, tokens| commit.fact("budget", tokens))
    }

    pub fn cancelling(self, path: &str) -> Self {
        Self {
            cancel: Some(path.to_owned()),
            ..self
        }
    }

    pub fn notice(self, notice: impl Into<String>) -> Self {
        Self {
            notice: Some(notice.into()),
            ..self
        }
    }

    pub fn changes_nothing(&self) -> bool {
        self.forget.is_empty()
            && self.lift.is_empty()
            && self.facts.is_empty()
            && self.patches.is_empty()
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[expect(
    clippy::large_enum_variant,
    reason = "a record is applied as soon as it is made or read"
)]
pub enum Record {
    #[serde(rename = "commit")]
    Transaction(Transaction),
    Stopped {
        path: String,
        stop: Stop,
    },
    Spent {
        path: String,
        usage: Usage,
    },
    /// These patches have been seen in an unsaved buffer, while the file on disk had this digest.
    Delivered {
        ids: Vec<u64>,
        disk: String,
    },
    /// These patches have been seen on disk.
    Settled(Vec<u64>),
}

/// A patch that has not been seen on disk yet.
#[derive(Clone, Debug, PartialEq)]
pub struct Pending {
    pub id: u64,
    pub file: String,
    pub patch: Patch,
    /// The digest that the file on disk had when the patch reached a buffer, if it has.
    pub delivered: Option<String>,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Journal {
    pub facts: BTreeMap<String, Fact>,
    pub stops: BTreeMap<String, Stop>,
    pub usage: BTreeMap<String, Usage>,
    pub pending: Vec<Pending>,
    serial: u64,
}

impl Journal {
    /// The commit that the run's worktrees started from, and the last that it has merged.
    pub const COMMITTED: &str = "committed-range";

    /// Whether `path` is `above` or lies below it.
    pub fn within(path: &str, above: &str) -> bool {
        above.is_empty()
            || path
                .strip_prefix(above)
                .is_some_and(|rest| rest.is_empty() || rest.starts_with('/'))
    }

    pub fn apply(&mut self, record: Record) {
        match record {
            Record::Transaction(commit) => self.commit(commit),
            Record::Stopped { path, stop } => drop(self.stops.insert(path, stop)),
            Record::Spent { path, usage } => self.usage.entry(path).or_default().add(&usage),
            Record::Delivered { ids, disk } => {
                self.pending
                    .iter_mut()
                    .filter(|pending| ids.contains(&pending.id))
                    .for_each(|pending| pending.delivered = Some(disk.clone()));
            }
            Record::Settled(ids) => self.pending.retain(|pending| !ids.contains(&pending.id)),
        }
    }

    fn commit(&mut self, commit: Transaction) {
        for above in &commit.forget {
            self.facts.retain(|path, _| !Self::within(path, above));
        }
        for above in commit.forget.iter().chain(&commit.lift) {
            self.stops.retain(|path, _| !Self::within(path, above));
        }
        for (path, fact) in commit.facts {
            self.serial += 1;
            self.stops.remove(&path);
            let path = if path.ends_with('/') {
                format!("{path}{}", self.serial)
            } else {
                path
            };
            self.facts.insert(
                path,
                Fact {
                    serial: self.serial,
                    ..fact
                },
            );
        }
        for (file, patch) in commit.patches {
            self.serial += 1;
            self.pending.push(Pending {
                id: self.serial,
                file,
                patch,
                delivered: None,
            });
        }
    }

    pub fn under(&self, path: &str) -> Vec<&Fact> {
        let prefix = format!("{path}/");
        let mut facts: Vec<&Fact> = self
            .facts
            .range(prefix.clone()..)
            .take_while(|(path, _)| path.starts_with(&prefix))
            .map(|(_, fact)| fact)
            .collect();
        facts.sort_by_key(|fact| fact.serial);
        facts
    }

    /// Whether no fact has been added since this one.
    pub fn is_latest(&self, path: &str) -> bool {
        self.facts
            .get(path)
            .is_some_and(|fact| self.facts.values().all(|other| other.serial <= fact.serial))
    }

    pub fn spent(&self) -> Usage {
        let mut total = Usage::default();
        self.usage.values().for_each(|usage| total.add(usage));
        total
    }

    /// The token limit that the user has set for this run, if they have.
    pub fn budget(&self) -> Option<u64> {
        self.facts.get("budget")?.value.as_u64()
    }
}
