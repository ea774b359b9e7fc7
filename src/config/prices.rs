//! What a request costs.

use crate::flow::Usage;
use serde::Deserialize;

/// Anthropic and OpenAI charge this many times the price of input for a write to their cache.
const USUAL_WRITE_FACTOR: f64 = 1.25;

/// US dollars for a million tokens.
#[derive(Clone, Copy, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Price {
    pub input: f64,
    pub output: f64,
    pub cached: Option<f64>,
    pub cache_write: Option<f64>,
    #[serde(skip)]
    surcharge: Option<Surcharge>,
}

/// Past so many tokens of input, a whole request costs a multiple.
#[derive(Clone, Copy, Debug)]
struct Surcharge {
    above: u64,
    on_input: f64,
    on_output: f64,
}

const LONG_ON_HAIKU: Option<Surcharge> = Some(Surcharge {
    above: 100_000,
    on_input: 5.0,
    on_output: 5.0,
});
const LONG_ON_GPT: Option<Surcharge> = Some(Surcharge {
    above: 272_000,
    on_input: 2.0,
    on_output: 1.5,
});

const fn listed(input: f64, cached: f64, output: f64, surcharge: Option<Surcharge>) -> Price {
    Price {
        input,
        output,
        cached: Some(cached),
        cache_write: None,
        surcharge,
    }
}

/// The list prices of the default models in January 2027, as LiteLLM's and genai-prices' tables
/// give them.
const LISTED: &[(&str, Price)] = &[
    (
        "anthropic/claude-haiku-5-5",
        listed(0.1, 0.01, 0.5, LONG_ON_HAIKU),
    ),
    ("anthropic/claude-sonnet-5-6", listed(2.0, 0.1, 10.0, None)),
    ("anthropic/claude-opus-5-6", listed(4.0, 0.2, 20.0, None)),
    ("openai/gpt-6-luna", listed(0.1, 0.01, 0.5, LONG_ON_GPT)),
    ("openai/gpt-6.1-terra", listed(1.0, 0.05, 5.0, LONG_ON_GPT)),
    ("openai/gpt-6.2-sol", listed(2.0, 0.1, 10.0, LONG_ON_GPT)),
    ("gemini/gemini-3.5-flash-lite", listed(0.3, 0.03, 2.5, None)),
    ("gemini/gemini-3.8-flash", listed(0.75, 0.075, 3.75, None)),
];

impl Price {
    pub(super) fn listed(model: &str) -> Option<Self> {
        LISTED
            .iter()
            .find(|(id, _)| *id == model)
            .map(|(_, price)| *price)
    }

    pub(super) fn is_valid(&self) -> bool {
        let amounts = [
            Some(self.input),
            Some(self.output),
            self.cached,
            self.cache_write,
        ];
        amounts
            .into_iter()
            .flatten()
            .all(|amount| amount.is_finite() && amount >= 0.0)
    }

    pub fn of(self, usage: &Usage) -> f64 {
        let fresh = usage
            .input
            .saturating_sub(usage.cached + usage.cache_written);
        let mut input = fresh as f64 * self.input
            + usage.cached as f64 * self.cached.unwrap_or(self.input)
            + usage.cache_written as f64
                * self.cache_write.unwrap_or(self.input * USUAL_WRITE_FACTOR);
        let mut output = usage.output as f64 * self.output;

        if let Some(surcharge) = self.surcharge
            && usage.input > surcharge.above
        {
            input *= surcharge.on_input;
            output *= surcharge.on_output;
        }
        (input + output) / 1e6
    }
}
