//! What every engine must do. `cargo test` runs this on SQLite, and the `fleet` suite on PostgreSQL.

use std::{sync::Barrier, thread};

use amr_base::ErrorKind;
use amr_store::{
    Commit, FORMAT, Index, Line, Order, Reader, SqliteStore, Store,
    postgres::{Database, Identity, PostgresStore},
};
use amr_testkit::Postgres;
use tempfile::TempDir;

struct Room {
    folder: TempDir,
    /// The database's URL and the room's key in it, if the test runs on PostgreSQL.
    database: Option<(String, String)>,
}

impl Room {
    fn new() -> Self {
        let database = Postgres::room_under_test().map(|(url, name)| {
            let (key, _) =
                Database::at(&url).unwrap().find_or_create(&Identity::named(&name), "").unwrap();
            (url, key)
        });
        Self { folder: tempfile::tempdir().unwrap(), database }
    }

    /// Opens the room with a connection of its own, as another process would.
    fn open(&self) -> Box<dyn Store> {
        let folder = self.folder.path();
        match &self.database {
            Some((url, key)) => {
                Box::new(PostgresStore::open(&Database::at(url).unwrap(), key, folder).unwrap())
            }
            None => Box::new(SqliteStore::open(folder).unwrap()),
        }
    }

    /// Changes the stored format behind the store's back, as another version of AMR would.
    fn set_format(&self, format: u32) {
        match &self.database {
            Some((_, key)) => {
                let sql = format!("UPDATE amr.rooms SET format = {format} WHERE key = '{key}'");
                Postgres::shared().sql(&sql);
            }
            None => self.sqlite().pragma_update(None, "user_version", format).unwrap(),
        }
    }

    fn format(&self) -> u32 {
        match &self.database {
            Some((_, key)) => {
                let sql = format!("SELECT format FROM amr.rooms WHERE key = '{key}'");
                Postgres::shared().sql(&sql).parse().unwrap()
            }
            None => self.sqlite().query_row("PRAGMA user_version", [], |row| row.get(0)).unwrap(),
        }
    }

    fn sqlite(&self) -> rusqlite::Connection {
        rusqlite::Connection::open(self.folder.path().join("room.db")).unwrap()
    }
}

fn line(seq: u64) -> Line {
    Line { seq, chain: format!("hash {seq}"), json: format!(r#"{{"z": {seq},  "a":"é\u0000'"}}"#) }
}

fn append(store: &mut dyn Store, indexes: impl IntoIterator<Item = Index>) {
    let log = store.write().unwrap();
    for index in indexes {
        log.append(&line(log.head().unwrap().0 + 1), &index).unwrap();
    }
    assert_eq!(log.commit().unwrap(), Commit::Done);
}

fn tags(tags: &[&str]) -> Index {
    Index { tags: tags.iter().map(|tag| (*tag).to_owned()).collect(), ..Index::default() }
}

fn untag(tag: &str, seq: u64) -> Index {
    Index { untag: vec![(tag.to_owned(), seq)], ..Index::default() }
}

fn text(text: &str) -> Index {
    Index { text: text.to_owned(), ..Index::default() }
}

fn seqs(lines: amr_base::Result<Vec<Line>>) -> Vec<u64> {
    lines.unwrap().iter().map(|line| line.seq).collect()
}

#[test]
fn lines_come_back_in_order_and_byte_for_byte() {
    let room = Room::new();
    assert_eq!(room.open().read().unwrap().head().unwrap(), (0, String::new()));
    append(&mut *room.open(), vec![Index::default(); 450]);
    let mut store = room.open();
    let log = store.read().unwrap();
    assert_eq!(log.after(0, usize::MAX).unwrap(), (1..=450).map(line).collect::<Vec<_>>());
    assert_eq!(seqs(log.after(2, 2)), [3, 4]);
    assert_eq!(log.after(u64::MAX, 9).unwrap(), []);
    assert_eq!(log.head().unwrap(), (450, "hash 450".to_owned()));
    let held = [(7, "hash 7"), (7, "hash 8"), (451, "hash 451")]
        .map(|(seq, chain)| log.has_line(seq, chain).unwrap());
    assert_eq!(held, [true, false, false]);
}

#[test]
fn a_writer_sees_its_own_work_and_leaves_nothing_unless_it_commits() {
    let room = Room::new();
    let mut store = room.open();
    let all = |log: &dyn Reader| {
        let tagged = seqs(log.tagged("t", Order::OldestFirst, 9));
        (
            seqs(log.after(0, 9)),
            tagged,
            seqs(log.search("word", None, 9, 9)),
            log.snapshot().unwrap(),
        )
    };
    {
        let log = store.write().unwrap();
        log.append(&line(1), &Index { text: "word".into(), ..tags(&["t"]) }).unwrap();
        log.put_snapshot("state").unwrap();
        assert_eq!(all(&*log), (vec![1], vec![1], vec![1], Some("state".into())));
        assert_eq!(all(&*room.open().read().unwrap()), Default::default());
    }
    assert_eq!(all(&*store.write().unwrap()), Default::default());
}

#[test]
fn a_reader_sees_one_moment_and_blocks_no_writer() {
    let room = Room::new();
    let mut store = room.open();
    append(&mut *store, [tags(&["t"])]);
    let log = store.read().unwrap();
    append(&mut *room.open(), [untag("t", 1), tags(&["t"])]);
    assert_eq!((log.head().unwrap().0, seqs(log.tagged("t", Order::OldestFirst, 9))), (1, vec![1]));
}

#[test]
fn tags_are_exact_ordered_and_removable() {
    let (room, odd) = (Room::new(), format!("key\0 '%{}", "é".repeat(1_024)));
    let mut store = room.open();
    append(&mut *store, [tags(&["a", "a"]), tags(&["a", &odd]), tags(&["A"]), tags(&["a"])]);
    append(
        &mut *store,
        [tags(&["a"]), tags(&["a"]), untag("a", 2), untag("a", 5), untag("b", u64::MAX)],
    );
    let log = store.read().unwrap();
    assert_eq!(seqs(log.tagged("a", Order::OldestFirst, usize::MAX)), [1, 4, 6]);
    assert_eq!(seqs(log.tagged("a", Order::NewestFirst, 2)), [6, 4]);
    assert_eq!(log.tagged_before("a", 6, 9).unwrap(), [4, 1]);
    assert_eq!(log.tagged_before(&odd, u64::MAX, 9).unwrap(), [2]);
    assert_eq!(
        [1, 2, 3, u64::MAX].map(|seq| log.has_tag("a", seq).unwrap()),
        [true, false, false, false]
    );
}

#[test]
fn a_search_finds_every_word_in_any_form_and_takes_no_syntax() {
    let room = Room::new();
    let mut store = room.open();
    let many: String = (0..30_000).map(|n| format!("w{n} ")).collect();
    let texts = [
        "Sharding the ORDERS table",
        "We shard by customer, in src/db_pool.rs",
        "Un café à Zürich. ПРИВЕТ",
        "数据库分片方案",
        "片分",
        &format!("{many} {} nul\0last", "x".repeat(5_000)),
    ];
    append(&mut *store, texts.map(text));
    let log = store.read().unwrap();
    for (query, found) in [
        ("shards", &[2, 1][..]),
        ("shard order", &[1]),
        ("cust", &[2]),
        ("the", &[1]),
        ("db_pool.rs", &[2]),
        ("CAFE zurich привет", &[3]),
        ("分片", &[4]),
        ("w29999 last", &[6]),
        ("shard & !(\"table':* \\ \0", &[1]),
        ("shard OR cafe", &[]),
        ("* ' --", &[]),
    ] {
        assert_eq!(seqs(log.search(query, None, u64::MAX, 9)), found, "{query}");
    }
    assert_eq!(
        (seqs(log.search("shard", None, 2, 9)), seqs(log.search("shard", None, 9, 1))),
        (vec![1], vec![2])
    );
}

#[test]
fn a_search_finds_a_word_by_its_start_in_any_script() {
    let cases = [
        ("The deployment of payments", &["deploy", "pay", "deploying", "paym", "D"][..]),
        ("running", &["runn", "runs"]),
        ("Развёртывание платежей", &["развертыв", "ПЛАТ"]),
        ("Οδόστρωμα", &["ΟΔΟΣ"]),
        ("Straßenbahn İstanbul", &["strasse", "istan"]),
        ("결제를 배포합니다", &["결제", "배포"]),
        ("データベースを分割する", &["ﾃﾞｰﾀ", "分割"]),
        ("ระบบชำระเงินใหม่", &["ชำระเงิน"]),
        ("भुगतान प्रणाली", &["भुग", "प्रणा"]),
        ("مُدَفوعات תַּשְׁלוּם", &["مدفوع", "תשל"]),
    ];
    let room = Room::new();
    let mut store = room.open();
    append(&mut *store, cases.map(|(words, _)| text(words)));
    let log = store.read().unwrap();
    for ((_, queries), seq) in cases.iter().zip(1..) {
        for query in *queries {
            assert_eq!(seqs(log.search(query, None, u64::MAX, 9)), [seq], "{query}");
        }
    }
}

#[test]
fn a_replaced_line_has_only_its_new_words_and_a_search_can_keep_to_a_tag() {
    let room = Room::new();
    let mut store = room.open();
    append(
        &mut *store,
        [Index { text: "apricot jam".into(), ..tags(&["old", "kept"]) }, text("jam")],
    );
    let new = Line { json: "{}".into(), ..line(1) };
    let index = Index {
        text: "damson jam".into(),
        tags: vec!["kept".into(), "new".into()],
        ..untag("old", 1)
    };
    let log = store.write().unwrap();
    log.replace(&[(new.clone(), index)]).unwrap();
    assert_eq!(log.commit().unwrap(), Commit::Done);
    let log = store.read().unwrap();
    assert_eq!(log.after(0, 9).unwrap(), [new, line(2)]);
    let found = |query, tag| seqs(log.search(query, tag, 9, 9));
    assert_eq!(
        [found("apricot", None), found("damson", None), found("jam", None)],
        [vec![], vec![1], vec![2, 1]]
    );
    assert_eq!([found("jam", Some("new")), found("jam", Some("old"))], [vec![1], vec![]]);
}

#[test]
fn each_line_is_found_once_and_in_order_from_its_commit_on() {
    let (room, long) = (Room::new(), "shards ".repeat(1_000));
    let (mut store, mut other, mut expected) = (room.open(), room.open(), Vec::new());
    for seq in 1..=100 {
        let words = ["shard", "", "a shard", &long, "other"][seq as usize % 5];
        append(&mut *store, [text(words)]);
        expected.splice(..0, words.contains("shard").then_some(seq));
        let log = other.read().unwrap();
        assert_eq!(seqs(log.search("shard", None, u64::MAX, 999)), expected);
        let page: Vec<u64> = expected.iter().copied().filter(|it| *it < seq).take(4).collect();
        assert_eq!(seqs(log.search("shard", None, seq, 4)), page);
    }
}

#[test]
fn writers_take_turns() {
    let room = Room::new();
    thread::scope(|scope| {
        for _ in 0..6 {
            scope.spawn(|| {
                let mut store = room.open();
                (0..20).for_each(|_| append(&mut *store, vec![Index::default(); 2]));
            });
        }
    });
    assert_eq!(seqs(room.open().read().unwrap().after(0, 999)), (1..=240).collect::<Vec<_>>());
}

#[test]
fn a_commit_a_notification_and_a_waker_each_end_an_endless_wait() {
    let room = Room::new();
    let mut store = room.open();
    let listener = store.listen().unwrap();
    thread::scope(|scope| {
        scope.spawn(|| (0..5).for_each(|_| append(&mut *room.open(), [Index::default()])));
        while store.read().unwrap().head().unwrap().0 < 5 {
            listener.wait(None);
        }
    });
    room.open().notify_listeners();
    listener.wait(None);
    listener.waker()();
    listener.wait(None);
}

#[test]
fn an_older_room_is_migrated_once_however_many_open_it_together() {
    let room = Room::new();
    append(&mut *room.open(), [text("word")]);
    room.set_format(1);
    let start = Barrier::new(6);
    thread::scope(|scope| {
        for _ in 0..3 {
            scope.spawn(|| {
                start.wait();
                assert!(room.open().read().unwrap().has_tag(amr_store::UNINDEXED, 1).unwrap());
            });
            scope.spawn(|| {
                start.wait();
                let mut store = room.open();
                let log = store.write().unwrap();
                let earlier = log.snapshot().unwrap().unwrap_or_default();
                log.put_snapshot(&(earlier + "x")).unwrap();
                assert_eq!(log.commit().unwrap(), Commit::Done);
            });
        }
    });
    assert_eq!(room.format(), FORMAT);
    // A second migration would have dropped the snapshot again.
    assert_eq!(room.open().read().unwrap().snapshot().unwrap().unwrap(), "xxx");
}

#[test]
fn an_open_store_refuses_every_transaction_once_the_format_is_newer() {
    let room = Room::new();
    let mut store = room.open();
    append(&mut *store, [text("word")]);
    room.set_format(FORMAT + 1);
    let mut errors = vec![store.read().err().unwrap()];
    errors.push(store.write().err().unwrap());
    if let Some((url, key)) = &room.database {
        let fleet = PostgresStore::open(&Database::at(url).unwrap(), key, room.folder.path());
        errors.push(fleet.unwrap().publish_status("desk", "{}").unwrap_err());
    }
    for error in errors {
        assert_eq!(error.kind, ErrorKind::Outdated);
        assert!(error.remedy.starts_with("Restart"), "{error}");
    }
    assert_eq!(room.format(), FORMAT + 1);

    // The refused transactions have left no lock and no status behind.
    room.set_format(FORMAT);
    append(&mut *room.open(), [text("word")]);
    assert_eq!(store.read().unwrap().machine_statuses().unwrap(), []);
}

#[test]
fn rooms_know_nothing_of_each_other() {
    let (ours, theirs) = (Room::new(), Room::new());
    append(&mut *theirs.open(), [Index { text: "word".into(), ..tags(&["t"]) }]);
    let mut store = ours.open();
    append(&mut *store, [untag("t", 1)]);
    assert_eq!(seqs(store.read().unwrap().search("word", None, 9, 9)), [0; 0]);
    assert!(theirs.open().read().unwrap().has_tag("t", 1).unwrap());
}
