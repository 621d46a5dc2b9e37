use hearken_dialogue::{ReadOptions, Turn, read_from, read_path, read_text};

use crate::{assert_refused, turns};

const FORMATS: [&str; 3] = [
    "Zoë: My café’s shut\nfor good\nKit: Oh no\n",
    "role,text\nuser,\"My café’s shut\nfor good\"\nassistant,Oh no\n",
    "[{\"role\": \"user\", \"content\": \"My café’s shut\\nfor good\"},\n{\"role\": \"sys\", \"content\": \"Oh no\"}]\n",
];

#[test]
fn every_encoding_and_line_ending_reads_alike() {
    let expected = [
        Turn::seeker("My café’s shut\nfor good"),
        Turn::supporter("Oh no"),
    ];
    for format in FORMATS {
        for ending in ["\n", "\r\n", "\r"] {
            let plain = format.replace('\n', ending);
            assert_eq!(turns(encoding_rs::WINDOWS_1252.encode(&plain).0), expected);
            for text in [format!("\u{feff}{plain}"), plain] {
                assert_eq!(turns(&text), expected);
                for order in [u16::to_le_bytes, u16::to_be_bytes] {
                    assert_eq!(
                        turns(text.encode_utf16().flat_map(order).collect::<Vec<_>>()),
                        expected
                    );
                }
            }
        }
    }
}

#[test]
fn pasted_and_decomposed_text_reads_alike() {
    for format in FORMATS {
        for variant in [
            format!("```text\n{format}```\n"),
            format!("\x1b[32m{format}\x1b[0m"),
            format.replace('é', "e\u{301}").replace("My ", "My\u{a0}"),
            format.replace("user", "ｕｓｅｒ"),
        ] {
            assert_eq!(turns(&variant), turns(format), "{variant}");
        }
    }
}

#[test]
fn what_would_be_garbled_is_refused() {
    assert_refused(
        b"A: caf\xc3\xa9\nB: caf\xe9",
        "line 2: bytes that are not UTF-8",
    );
    assert_refused(
        encoding_rs::WINDOWS_1251.encode("A: привет").0,
        "save it again as UTF-8",
    );
    assert_refused(
        encoding_rs::SHIFT_JIS.encode("A: こんにちは").0,
        "save it again as UTF-8",
    );
    assert_refused(b"\xff\xfeA\0:\0 \0h", "cut-off UTF-16");
    assert_refused(b"PK\x03\x04rest", "Excel or Word");
    assert_refused(
        "Noor: a longer line\nKit: and a \0 here",
        "line 2: a NUL byte",
    );
    assert_refused(" \n", "in: the input is empty");
}

#[test]
fn missing_files_folders_and_huge_inputs_are_named() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("talk.txt");
    let missing = read_path(&path, &ReadOptions::default()).unwrap_err();
    assert!(missing.is_not_found() && missing.to_string().ends_with("talk.txt: no such file"));
    assert!(
        read_text(folder.path())
            .unwrap_err()
            .to_string()
            .contains("a folder")
    );

    std::fs::File::create(&path)
        .unwrap()
        .set_len((256 << 20) + 1)
        .unwrap();
    assert!(
        read_text(&path)
            .unwrap_err()
            .to_string()
            .contains("limit of 256 MiB")
    );
    let endless = read_from(std::io::repeat(b'a'), "-", &ReadOptions::default());
    assert!(
        endless
            .unwrap_err()
            .to_string()
            .contains("limit of 256 MiB")
    );
}
