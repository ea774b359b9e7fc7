//! The parsers and patches one by one: none panics, and each keeps what it promises.

use serde_json::{Value, json};
use socratic::agents::arguments;
use socratic::doc::patch::Patch;
use socratic::doc::questions::{self, Id, Topic};
use socratic::doc::{Doc, render};
use socratic::flow::quotation;
use socratic::proof::{self, reports};
use socratic::text::position::{Encoding, Lines};
use socratic::text::{self, diff, quote};
use socratic::workflows::tasks::plan;

pub fn check(first: &str, second: &str) {
    let words = &second[..second.floor_char_boundary(200)];
    rendering(words);
    patches(first, words);
    edits(first, second, &words[..words.floor_char_boundary(12)]);
    for task in plan::parse(first).tasks {
        assert!(task.span.contains(&task.line.start));
        plan::ticked(&first[task.span], true);
    }

    what_programs_and_models_say(first, words);
}

fn rendering(words: &str) {
    let renderings = [
        render::block(words),
        render::item(words),
        render::fence("", words),
        format!("- {}", render::inline(words)),
        format!("- {}", render::code(words)),
    ];

    for rendered in &renderings {
        let doc = Doc::new(format!("## First\n{rendered}\n\n## Last\nend\n"));
        assert_eq!(
            doc.sections()
                .map(|section| section.title())
                .collect::<Vec<_>>(),
            ["First", "Last"],
            "{rendered:?}"
        );
        assert_eq!(text::visible(rendered), *rendered);
    }
}

fn patches(text: &str, words: &str) {
    let body = format!("KEY {}", render::inline(words));
    let said = || words.to_owned();
    let id = Id(Topic::Product, 1);

    for addition in [
        Patch::fill("Answers", &body),
        Patch::entry("KEY", "Entry", &body),
    ] {
        let once = addition.apply(text);
        assert!(once.contains("KEY"));
        assert_eq!(addition.apply(&once), once, "{addition:?}");
    }

    let others = [
        Patch::After {
            anchor: said(),
            key: "KEY".into(),
            body: body.clone(),
        },
        Patch::Respond {
            marker: said(),
            subsection: "Response".into(),
            line: body.clone(),
        },
        Patch::SetLine {
            section: "Status".into(),
            line: body.clone(),
        },
        Patch::Rewrite {
            section: "Answers".into(),
            old: said(),
            new: body.clone(),
        },
        Patch::Replace {
            old: said(),
            new: body.clone(),
        },
        Patch::Answer {
            id,
            draft: said(),
            entry: questions::entry(id, words, &body),
        },
    ];
    for patch in &others {
        patch.apply(text);
    }
}

fn edits(old: &str, new: &str, quoted: &str) {
    // Editors do not show a byte-order mark, so no position lies before it.
    let [old, new] = [old, new].map(|text| text.trim_start_matches('\u{feff}'));

    let lines = Lines::new(old);
    let mut text = old.to_owned();
    let through = |offset| {
        lines.offset(
            old,
            lines.position(old, offset, Encoding::Utf16),
            Encoding::Utf16,
        )
    };
    for edit in diff::edits(old, new).iter().rev() {
        text.replace_range(through(edit.span.start)..through(edit.span.end), &edit.text);
    }
    assert_eq!(text, new);

    let mut index = quote::Index::default();
    index.find(old, quoted).count();
    index.follow(old, new);
    assert!(
        index
            .find(new, quoted)
            .eq(quote::Index::default().find(new, quoted))
    );
}

fn what_programs_and_models_say(text: &str, words: &str) {
    let records = [reports::read, reports::jest, reports::rspec]
        .map(|read| read(text).unwrap_or_default())
        .concat();
    let test = proof::TestRef {
        file: words.to_owned(),
        name: words.to_owned(),
    };
    proof::ObservedResult::of(&test, Some(&records), text);
    assert_eq!(
        proof::shift::Shift::between(&records, &records),
        Default::default()
    );

    proof::test_line(text, test.bare_name());
    proof::sides::with_rust_tests(text, words);
    assert_eq!(proof::hunks::take_back(words, text, text), words);
    socratic::github::address::parse(words);

    let read = |file: &str| file.ends_with(".py").then(|| text.to_owned());
    let against = socratic::flow::Check {
        read: &read,
        asked_before: false,
        messages_read: 0,
        observed: &[],
    };
    let _ = quotation::check_citations([&mut text.to_owned()], &against);
    let mut cited = quotation::Quotation {
        quote: words.to_owned(),
        ..Default::default()
    };
    let _ = quotation::Grounds {
        documents: Vec::new(),
        diff: text.to_owned(),
    }
    .verify(&mut cited, &against);

    let schema = json!({
        "type": "object",
        "properties": {"a": {"type": "array", "items": {"type": "string"}}},
    });
    arguments::coerce(
        arguments::object_in(text).unwrap_or(Value::from(words)),
        &schema,
    );
}
