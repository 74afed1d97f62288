//! Whose a fact is, and that the model destroys none.

use super::*;

const OLD: &str = "Deploys need a review";
const NEW: &str = "Deploys need no review";

fn replacing(id: &str) -> Model {
    Model::script([calls([save(json!({"fact": NEW, "replace_id": id}))]), say("ok")])
}

#[test]
fn a_fact_is_the_users_only_where_their_words_back_it() {
    let cases = [
        ("hello", json!({"fact": "The user prefers tabs"}), "inferred"),
        ("hello", json!({"fact": "The user prefers tabs", "source": "user"}), "inferred"),
        ("never use tabs", json!({"fact": "The user prefers tabs", "source": "user"}), "inferred"),
        ("Remember that I prefer tabs", json!({"fact": "The user prefers tabs"}), "user"),
    ];
    for (said, arguments, source) in cases {
        let scratch = Scratch::new();
        scratch.run_with(&Model::script([calls([save(arguments)]), say("ok")]), &["-p", said]).ok();
        assert_eq!(scratch.run(&["memory", "list", "--json"]).ok().json()[0]["metadata"]["source"], source, "{said}");
    }
}

#[test]
fn replacing_a_fact_of_the_users_asks_in_every_mode_and_can_be_taken_back() {
    for mode in ["read-only", "ask", "auto"] {
        let scratch = Scratch::new();
        let id = add(&scratch, &[OLD]);
        scratch.run_with(&replacing(&id), &["--approval", mode, "-p", NEW]).ok();
        let refused = scratch.feed(&replacing(&id), &["--plain", "--approval", mode], "go\nn\n").ok();
        assert_has(&refused.stdout, &format!("In place of {id}: {OLD}"));
        assert_eq!(contents(&scratch, &["list", "--all"]), [OLD]);

        scratch.feed(&replacing(&id), &["--plain", "--approval", mode], "go\ny\n").ok();
        assert_eq!(contents(&scratch, &["list"]), [NEW]);
        let audit = scratch.run(&["audit", "--json"]).ok().json();
        let outcomes: Vec<_> = audit.as_array().unwrap().iter().map(|record| record["outcome"].clone()).collect();
        assert_eq!(outcomes, ["deny", "deny", "allow"]);
        scratch.run(&["memory", "restore", &id]).ok();
        assert_eq!(contents(&scratch, &["search", "deploys"]), [OLD, NEW]);
    }
}

#[test]
fn the_model_corrects_its_own_guess_unasked_and_the_guess_is_archived() {
    let scratch = Scratch::new();
    scratch.result(save(json!({"fact": OLD})));
    let rows = scratch.run(&["memory", "list", "--json"]).ok().json();
    scratch.run_with(&replacing(rows[0]["id"].as_str().unwrap()), &["-p", "go"]).ok();
    assert_eq!(contents(&scratch, &["list"]), [NEW]);
    assert_eq!(contents(&scratch, &["list", "--all"]), [OLD, NEW]);
}

#[test]
fn an_undo_reverses_what_the_turn_did_to_the_facts_and_a_redo_repeats_it() {
    let scratch = Scratch::new();
    let id = add(&scratch, &[OLD]);
    let printed = talk(&scratch, &replacing(&id), ["go", "y", "/undo", "y"]);
    assert_has(&printed, &format!("Remembered again: {id}"));
    assert_eq!(contents(&scratch, &["list", "--all"]), [OLD]);
    assert_eq!(contents(&scratch, &["list"]), [OLD]);
    scratch.run(&["redo"]).ok();
    assert_eq!(contents(&scratch, &["list"]), [NEW]);

    scratch.run(&["memory", "delete", &id]).ok();
    assert_has(&scratch.run(&["undo"]).ok().stderr, "Left as it is");
    assert!(contents(&scratch, &["list", "--all"]).is_empty());
}
