//! What agents cost: their search tools beside ripgrep, and our tool loop beside an outside agent's.

use crate::support::agents::{one_by_one, through_agent};
use crate::support::{Editor, World, call, calls, json};
use crate::{median, timed};

pub fn search() {
    let world = World::empty();
    let text = "fn ordinary() { let value = 1; }\n".repeat(30);
    (0..100_000).for_each(|file| world.write(&format!("src/{}/f{file}.rs", file / 100), &text));
    world.write("src/500/needle.txt", "the needle\n");
    let mut editor = Editor::relayed(&world);
    println!("| Tool, on 100,000 files | socratic | ripgrep | Ratio |\n|---|---|---|---|");
    for (tool, pattern, words) in [
        ("grep", "needle", &["-n", "needle"][..]),
        ("glob", "**/*.txt", &["--files", "-g", "**/*.txt"]),
    ] {
        world.model.rule(move |asked| {
            (asked.role == "critic" && asked.turn == 0)
                .then(|| calls([call(tool, json!({"pattern": pattern}))]))
        });
        let round = |_| {
            editor.begin(json!({"workflow": "dialectic", "ticket": "Search", "agents": [1, 1, 1]}));
            editor.idle();
            let asked = world.model.asked("critic");
            let [.., before, after] = &asked[..] else {
                unreachable!()
            };
            assert!(after.words.contains("needle.txt"));
            (
                after.at - before.at,
                timed(|| {
                    assert!(
                        World::finish(world.command("rg").args(words).arg("."))
                            .out
                            .contains("needle.txt")
                    )
                }),
            )
        };
        let (ours, theirs) = (0..9).map(round).unzip();
        let (ours, theirs) = (median(ours), median(theirs));
        println!(
            "| `{tool}` | {ours:.0} ms | {theirs:.0} ms | {:.2} |",
            ours / theirs
        );
    }
}

pub fn requests() {
    println!("| The tour's ticket, through | Requests | Bytes sent |\n|---|---|---|");
    for (name, outside) in [("our tool loop", false), ("opencode", true)] {
        let mut world = World::new();
        if outside {
            world.log_in("opencode");
            world.raw_settings("[models]\ndefault = \"opencode\"\n");
        }
        world.model.rule(move |asked| {
            if outside {
                Some(through_agent(asked, one_by_one(asked)))
            } else {
                one_by_one(asked)
            }
        });
        Editor::relayed(&world).reach("closed");
        let all = world.model.all();
        println!(
            "| {name} | {} | {} kB |",
            all.len(),
            all.iter().map(|asked| asked.http.text.len()).sum::<usize>() / 1000
        );
    }
}
