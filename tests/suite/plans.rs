//! Reading the plans that people already have.

use crate::support::*;
use proptest::prelude::*;
use socratic::workflows::tasks::plan::{parse, ticked};

/// Each task as `id`, with `*` if it is done and `<` before what it waits for.
fn outline(source: &str) -> String {
    let plan = parse(source);
    let describe = |task: &socratic::workflows::tasks::plan::ListedTask| {
        let needs: String = task
            .depends_on
            .iter()
            .map(|other| format!("<{}", plan.tasks[*other].id))
            .collect();
        format!("{}{}{needs}", task.id, if task.done { "*" } else { "" })
    };
    plan.tasks
        .iter()
        .map(describe)
        .collect::<Vec<_>>()
        .join(" ")
}

const DIALECTS: [(&str, &str); 10] = [
    (
        "# P\n## Task 1: show ✅ on success\n- [ ] T1 part\n##Task #2: B ✅ DONE\n**Blocked by:** nothing\n## Task 3: C\nDepends on: all of the above\n## Task 4: D\nDepends on: Tasks 01 through 3\n",
        "1 2* 3<1<2 4<1<2<3",
    ),
    (
        "- [ x] T001 A\n  - [ ] t002 B\n-[✓] [P] T003 C\n- [ ] [P] T004 D (after T003)\n",
        "T001* T002<T001 T003*<T002 T004<T002<T003",
    ),
    ("- [x] 1. A\n- [ ] 2) B\n", "1* 2<1"),
    (
        "## Task 1: A\n## Task 2: B\nDepends on: the previous task\n## Task 3: C\n**Depends on:**\n\n- Task 1: its 4 tables\n- Task 2\n## Task 4: D\nDepends on: Task 1; Task 2; runs beside 3\n",
        "1 2<1 3<1<2 4<1<2",
    ),
    (
        "# P\n## Stage 1: A ✅\n## Stage 2: B\n**Depends on:** nothing\n## Stage 3: C\nDepends on: Stages 1–2 (see 9)\n",
        "1* 2 3<1<2",
    ),
    // Superpowers nests fences, and quotes headings inside them.
    (
        "# P\n### Task 1: A\n- [x] one\n- [ ] two\n```markdown\n### Task 7: Quoted\n```sh\nls\n```\n### Task 8: Too\n```\n### Task 2: B\n",
        "1 2<1",
    ),
    (
        "## Phase 1\n- [X] T001 A\n- [ ] T002 [P] B\n- [ ] T003 [P] [US1] C\n## Phase 2\n- [ ] T004 [P] D (depends on T001)\n<!-- \n- [ ] T009 Sample\n-->\n",
        "T001* T002<T001 T003<T001 T004<T001<T002<T003",
    ),
    (
        "# Plan\n- [x] 1. A\n  - [x] 1.1 Part\n- [ ]* 2. Optional\n  - [ ] 2.1 Part\n  - _Requirements: 1.2_\n",
        "1* 2<1",
    ),
    (
        "## 1. 準備\n- [ ] 1.1 環境 (P)\n- [ ] 1.2 道具 (P)\n- [ ] 2.1 統合\n",
        "1.1 1.2 2.1<1.1<1.2",
    ),
    (
        "## 1. Wiring\n- [x] Add it\n## 2. Tests\n- [x] One\n- [ ] Two\n## 3. Notes\nNothing to do.\n",
        "1* 2<1",
    ),
];

#[test]
fn each_dialect_reads_the_same_however_it_was_saved() {
    for (source, expected) in DIALECTS {
        let saved = [
            source.to_owned(),
            source.replace('\n', "\r\n"),
            format!("\u{feff}{source}"),
            source.replace('\n', "  \n"),
            source.replace("- [", "* [").trim_end().to_owned(),
        ];

        for source in &saved {
            assert_eq!(outline(source), expected, "{source}");
        }
    }
}

#[test]
fn a_fault_in_the_graph_is_a_diagnostic_on_its_line() {
    let cases = [
        (
            "## Stage 1: A\nDepends on: Stage 2\n## Stage 2: B\n",
            "wait for each other",
            1,
        ),
        (
            "## Stage 1: A\n## Stage 2: B\nDepends on: Stage 7\n",
            "no such task",
            2,
        ),
        (
            "## Stage 1: A\n```sh\nls\n## Stage 2: B\n",
            "never closed",
            2,
        ),
        ("- [ ] T001 A\n- [ ] And another\n", "has no id", 2),
        (
            "- [ ] T001 A\n- [ ] T002 B\n- [ ] T001 C\n",
            "another id",
            3,
        ),
    ];

    for (plan, message, line) in cases {
        let world = World::with(&[("plan.md", plan)]);
        let mut editor = world.editor();
        editor.begin(json!({"workflow": "tasks", "ticket": "go", "plan": "plan.md"}));

        let run = editor.idle();
        assert_says(&run, DiagnosticCode::Format, message);
        assert_eq!(run.pending[0].file.as_str(), "plan.md");
        assert_eq!(run.pending[0].line, line);
        assert_eq!(run.actions(ActionKind::Confirm).count(), 0);
    }
}

proptest! {
    #![proptest_config(crate::documents::seeded())]

    #[test]
    fn any_mix_of_lines_parses_and_a_ticked_task_is_done(picks in prop::collection::vec((0..DIALECTS.len(), 0..14_usize), 0..30)) {
        let source: String = picks.iter().filter_map(|(dialect, line)| DIALECTS[*dialect].0.split_inclusive('\n').nth(*line)).collect();
        for (at, task) in parse(&source).tasks.iter().enumerate() {
            let mut after = source.clone();
            after.replace_range(task.span.clone(), &ticked(&source[task.span.clone()], true));
            prop_assert!(parse(&after).tasks[at].done, "{after}");
        }
    }
}
