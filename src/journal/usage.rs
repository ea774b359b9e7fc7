//! What model requests have used.

use serde::{Deserialize, Serialize};
use std::fmt;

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

        if let Some(cost) = other.cost {
            *self.cost.get_or_insert(0.0) += cost;
        }
    }
}

fn abbreviated(tokens: u64) -> String {
    match tokens {
        0..1_000 => tokens.to_string(),
        1_000..1_000_000 => format!("{:.1}k", tokens as f64 / 1e3),
        _ => format!("{:.2}M", tokens as f64 / 1e6),
    }
}

impl fmt::Display for Usage {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} tokens", abbreviated(self.tokens()))?;
        if self.cached > 0 {
            write!(f, " ({} cached)", abbreviated(self.cached))?;
        }

        match self.cost {
            Some(cost) if cost < 0.1 => write!(f, ", ${cost:.4}"),
            Some(cost) => write!(f, ", ${cost:.2}"),
            None => Ok(()),
        }
    }
}
