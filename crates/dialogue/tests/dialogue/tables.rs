use hearken_dialogue::{Strategy, Turn};

use crate::{assert_refused, exchange, outline, turns};

const ED_HEADER: &str =
    "conv_id,utterance_idx,context,prompt,speaker_idx,utterance,selfeval,tags\n";

#[test]
fn tables_as_people_save_them_read_alike() {
    for input in [
        "role,text\nuser,My kiln cracked\nassistant,Oh no",
        "Speaker\tMessage\nCLIENT\tMy kiln cracked\nCounselor\tOh no\n",
        "sep=;\n Text ; Role \nMy kiln cracked ; user\nOh no ; assistant\n",
        "Pottery chat,,\n,,\n\n\"role\",\"text\",\nuser,\"My kiln cracked\",\n,,\n\nassistant,Oh no,\n",
        "role,text\nsystem,Be kind\nuser,My kiln cracked\n\u{feff}role,text\nassistant,Oh no\n",
        "id,name,role,text\n1,Noor,user,My kiln cracked\n2,Kit,assistant,Oh no\n",
    ] {
        assert_eq!(turns(input), exchange(), "{input}");
    }
}

#[test]
fn quotes_and_strategies_survive() {
    let input = "role,text,strategy\nuser,\"a, \"\"b\"\"\nc\",\nuser,\"Fine\" I said,\nsys,A 5\" pot?,Question";
    let question = Turn::supporter("A 5\" pot?").with_strategy(Strategy::Question);
    assert_eq!(
        turns(input),
        [
            Turn::seeker("a, \"b\"\nc"),
            Turn::seeker("\"Fine\" I said"),
            question
        ]
    );
}

#[test]
fn rows_group_by_conversation() {
    assert_eq!(
        outline("Conversation ID,role,text\nb,user,1\na,user,2\nb,sys,3"),
        "b:2 a:1"
    );
    assert_eq!(
        outline("id,role,text\na,user,1\n,sys,2\nb,system,3\n,user,4"),
        "a:2 b:1"
    );
    assert_eq!(outline("id,role,text\n1,user,a\n2,user,b"), "1:1 2:1");
    assert_eq!(
        outline("id,conv_id,role,text\n1,a,user,x\n2,a,user,y"),
        "a:2"
    );
}

#[test]
fn damaged_rows_are_refused_with_their_line() {
    for (row, cause) in [
        ("user,well, no", "more cells than the header's 2"),
        (
            "user,\"never closed\nuser,b",
            "a quote opens a cell and is never closed",
        ),
        ("user,\"open\nuser,\"b\"", "text follows the quote"),
        ("user, \"padded\"", "a space stands before the quote"),
        ("user", "only 1 of the header's 2 cells"),
        (",orphan", "the role is empty"),
        ("owl,hoot", "unknown role \"owl\""),
    ] {
        assert_refused(
            format!("Title\nrole,text\nuser,\"a\nb\"\n\n{row}\n"),
            &format!("line 6: {cause}"),
        );
    }
    assert_refused("role,text,text\nuser,a,b", "line 1: \"text\" appears twice");
    assert_refused("role,text,notes\nuser,well, no,", "line 2: more cells");
    assert_refused("role,text\n", "holds no messages");
    assert_refused("user,note: a\nassistant,b", "a role and a text column");
}

#[test]
fn empathetic_dialogues_have_no_quoting() {
    let rows = "h:1,1,sad,\"Kiln,1,\"Cracked_comma_ again ,5|5,\nh:1,2,sad,Kiln,2,Oh no\",5|5,,Hm|Ah_comma_ well\n";
    let expected = [Turn::seeker("\"Cracked, again"), Turn::supporter("Oh no\"")];
    assert_eq!(turns(format!("{ED_HEADER}{rows}")), expected);
    assert_refused(
        format!("{ED_HEADER}h:1,1,sad,Kiln,1,Well, no,5|5,x"),
        "line 2: 9 cells",
    );
    assert_refused(
        format!("{ED_HEADER}h:1,2,sad,K,1,a,,\nh:1,1,sad,K,1,b,,"),
        "line 3: utterance_idx 1 is out of order",
    );
}

#[test]
fn a_total_row_is_not_an_empathetic_dialogue() {
    assert_refused(
        format!("{ED_HEADER}h:1,1.0,sad,K,1,a,,\nTotal,1,,,1,,,"),
        "line 3: the utterance is empty",
    );
}

#[test]
fn empathetic_dialogues_survive_a_spreadsheet() {
    let expected = [Turn::seeker("A \"big\" pot"), Turn::supporter("Oh, no")];
    let commas =
        format!("{ED_HEADER}h:1,1,sad,K,1,\"A \"\"big\"\" pot\",,\nh:1,2,sad,K,2,\"Oh, no\",,\n");
    assert_eq!(turns(&commas), expected);
    assert_eq!(
        turns(commas.replace(',', ";").replace("Oh;", "Oh,")),
        expected
    );
}
