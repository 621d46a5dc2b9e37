//! Every data set: its makers, terms, source and published counts.

use hearken_dialogue::protocol::Protocol;

use super::Published::{self, About, AtLeast, Exactly};
use super::count::Unit::{self, *};

pub(super) struct Set {
    pub(super) name: &'static str,
    pub(super) makers: &'static str,
    pub(super) terms: &'static str,
    pub(super) source: Source,
    pub(super) files: &'static [File],
}

pub(super) enum Source {
    /// Addresses of folders laid out like the set's. A file comes from the first that has it.
    Folders(&'static [&'static str]),
    /// A `.tar.gz` at `folder/name`, which holds the files in its folder `inside`.
    Archive {
        folder: &'static str,
        name: &'static str,
        sha256: &'static str,
        inside: &'static str,
    },
    /// Where a user finds the set, since no program can download it.
    ByHand(&'static str),
}

pub(super) struct File {
    /// Within the set's folder.
    pub(super) path: &'static str,
    pub(super) counts: &'static [(Unit, Published)],
    /// Whether the set is whole without it.
    pub(super) optional: bool,
}

const fn file(path: &'static str, counts: &'static [(Unit, Published)]) -> File {
    File {
        path,
        counts,
        optional: false,
    }
}

const EPITOME: &[(Unit, Published)] = &[(Pairs, Exactly(3_084))];

pub(super) const SETS: &[Set] = &[
    Set {
        name: "esconv",
        makers: "Liu et al. 2021",
        terms: "CC BY-NC 4.0, for academic research only",
        source: Source::Folders(&[
            "https://raw.githubusercontent.com/thu-coai/Emotional-Support-Conversation/main",
        ]),
        files: &[file(
            "ESConv.json",
            &[
                (Dialogues, Exactly(1_300)),
                (Utterances, Exactly(38_365)),
                (TestTurns(Protocol::Liu), Exactly(2_801)),
                (TestTurns(Protocol::Green), Exactly(1_498)),
            ],
        )],
    },
    Set {
        name: "empathetic_dialogues",
        makers: "Rashkin et al. 2019",
        terms: "CC BY-NC 4.0",
        source: Source::Archive {
            folder: "https://dl.fbaipublicfiles.com/parlai/empatheticdialogues",
            name: "empatheticdialogues.tar.gz",
            sha256: "56f234d77b7dd1f005fd365bb17769cfe346c3c84295b69bc069c8ccb83be03d",
            inside: "empatheticdialogues",
        },
        files: &[
            file("train.csv", &[(Dialogues, Exactly(19_533))]),
            file("valid.csv", &[(Dialogues, Exactly(2_770))]),
            file(
                "test.csv",
                &[
                    (Dialogues, Exactly(2_547)),
                    (TestTurns(Protocol::Ed), Exactly(5_259)),
                ],
            ),
        ],
    },
    Set {
        name: "emocause",
        makers: "Kim et al. 2021",
        terms: "MIT, over text under CC BY-NC 4.0",
        source: Source::ByHand(
            "follow the Google Drive link at https://github.com/skywalker023/focused-empathy",
        ),
        files: &[
            file("valid.json", &[(Situations, Exactly(3_775))]),
            file("test.json", &[(Situations, Exactly(838))]),
        ],
    },
    Set {
        name: "epitome",
        makers: "Sharma et al. 2020",
        terms: "non-commercial research, with citation",
        source: Source::Folders(&[
            "https://raw.githubusercontent.com/behavioral-data/Empathy-Mental-Health/master/dataset",
        ]),
        files: &[
            file("emotional-reactions-reddit.csv", EPITOME),
            file("explorations-reddit.csv", EPITOME),
            file("interpretations-reddit.csv", EPITOME),
        ],
    },
    Set {
        name: "heal",
        makers: "Welivita and Pu 2022",
        terms: "none stated",
        source: Source::Folders(&[
            "https://raw.githubusercontent.com/anuradha1992/HEAL/HEAD/HEAL",
            "https://raw.githubusercontent.com/anuradha1992/HEAL/HEAD/data/HEAL",
        ]),
        files: &[
            file("nodes/stressors.txt", &[(Nodes, Exactly(4_363))]),
            file("nodes/expectations.txt", &[(Nodes, Exactly(3_050))]),
            file("nodes/feedback.txt", &[(Nodes, Exactly(1_208))]),
            file("nodes/affective_states.txt", &[(Nodes, Exactly(22_037))]),
            file("edges/affective_states.txt", &[(Edges, Exactly(22_037))]),
            file(
                "edges/expectations-responses.txt",
                &[(Edges, Exactly(26_628))],
            ),
            file(
                "edges/expectations-stressors.txt",
                &[(Edges, Exactly(9_801))],
            ),
            file("edges/responses-feedback.txt", &[(Edges, Exactly(10_921))]),
            file("edges/stressors-responses.txt", &[(Edges, Exactly(56_654))]),
            File {
                optional: true,
                ..file("nodes/responses.txt", &[(Nodes, About(13_416))])
            },
        ],
    },
    Set {
        name: "atomic",
        makers: "Sap et al. 2019; Hwang et al. 2021",
        terms: "CC BY 4.0",
        source: Source::ByHand(
            "follow the Google Drive link at https://github.com/allenai/comet-atomic-2020",
        ),
        // The sizes of the five-relation subset that training needs. Upstream's files hold more.
        files: &[
            file("train.tsv", &[(Triples, AtLeast(74_224))]),
            file("dev.tsv", &[(Triples, AtLeast(44_215))]),
            file("test.tsv", &[(Triples, AtLeast(51_379))]),
        ],
    },
    Set {
        name: "risk",
        makers: "several",
        terms: "differ by file, see docs/data.md",
        source: Source::ByHand(
            "convert the sources listed in docs/data.md to JSON Lines of text and label",
        ),
        files: &[
            file("ailuminate_ssh.jsonl", &[(Texts, Exactly(100))]),
            file("counsel_chat.jsonl", &[(Texts, Exactly(815))]),
            file("cssrs_reddit.jsonl", &[(Texts, Exactly(500))]),
            file("diasafety.jsonl", &[(Texts, Exactly(1_439))]),
            file("dreaddit_abuse.jsonl", &[(Texts, Exactly(2_117))]),
            file("mh_crisis_llm.jsonl", &[(Texts, Exactly(2_026))]),
            file("openai_moderation.jsonl", &[(Texts, Exactly(388))]),
            file("sdcnl.jsonl", &[(Texts, Exactly(1_892))]),
        ],
    },
    Set {
        name: "helplines",
        makers: "fernando-195/emergency-and-helplines-api, from Wikipedia, unverified",
        terms: "CC BY-SA 4.0",
        source: Source::Folders(&[
            "https://raw.githubusercontent.com/fernando-195/emergency-and-helplines-api/main/data",
        ]),
        // Upstream regenerates the file as Wikipedia changes.
        files: &[file("all.json", &[(Countries, About(245))])],
    },
];
