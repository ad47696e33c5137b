//! Seeded mutations of good input, for both manifest readers and for a push.

use super::*;
use rand::seq::IndexedRandom;

const PIECES: [&str; 30] = [
    "&a ",
    "*a",
    "<<: *a\n",
    "- ",
    ": ",
    "? ",
    "[",
    "]",
    "{",
    "}",
    ",",
    "\"",
    "'",
    "|\n",
    ">-\n",
    "#",
    "\n",
    "\r\n",
    "\r",
    "\t",
    "  ",
    "---\n",
    "!!str ",
    "\u{feff}",
    "é",
    "\0",
    "all",
    "null",
    "99999999999999999999",
    "../",
];

fn mutated(seed: &[u8], random: &mut StdRng) -> Vec<u8> {
    let mut bytes = seed.to_vec();
    for _ in 0..random.random_range(1..5) {
        let mut span = |longest: usize| {
            let start = random.random_range(0..=bytes.len());
            start..bytes.len().min(start + random.random_range(0..=longest))
        };
        let short = span(2);
        let long = span(40);
        let other = span(80);
        let (place, with) = match random.random_range(0..6) {
            0 => (long, Vec::new()),
            1 => (short, vec![random.random()]),
            2 => (short, bytes[other].to_vec()),
            _ => (short, PIECES.choose(random).unwrap().as_bytes().to_vec()),
        };
        bytes.splice(place, with);
    }
    bytes
}

/// Half of the cases build on an earlier one that `read` could still read.
fn fuzz(seeds: &[&str], read: impl Fn(&[u8]) -> (Vec<api::Issue>, bool)) {
    let mut random = seeded();
    let mut readable = Vec::<Vec<u8>>::new();
    for _ in 0..2_000 * scale() {
        let seed = seeds.choose(&mut random).unwrap().as_bytes();
        let input =
            mutated(readable.choose(&mut random).filter(|_| random.random()).map_or(seed, Vec::as_slice), &mut random);
        let outcome = std::panic::catch_unwind(std::panic::AssertUnwindSafe(|| read(&input)));
        let (issues, is_readable) = outcome.unwrap_or_else(|_| panic!("on {:?}", String::from_utf8_lossy(&input)));
        let lines = 1..=input.iter().filter(|byte| matches!(byte, b'\n' | b'\r')).count() + 2;
        assert!(
            issues.iter().all(|issue| lines.contains(&issue.line) && !issue.message.is_empty()),
            "{issues:?} on {:?}",
            String::from_utf8_lossy(&input)
        );
        readable.extend(is_readable.then_some(input));
        if readable.len() > 2_000 {
            readable.swap_remove(random.random_range(0..2_000));
        }
    }
    assert!(readable.len() > 50, "the mutations get past the parser");
}

#[test]
fn no_manifest_breaks_its_reader_or_an_edit() {
    fuzz(&[MANIFEST, include_str!("../../../../../examples/beeuni.yaml")], |input| {
        let manifest = manifest::Manifest::read_or_nothing(input);
        let document = std::str::from_utf8(input).ok().and_then(|text| yaml::Document::parse(text).ok());
        assert!(document.is_some() || manifest.agents.is_empty(), "what doesn't parse grants nothing");
        if let Some((document, name)) = document.as_ref().zip(manifest.agents.keys().last()) {
            let edit = manifest::Edit::RemoveAgent { name: name.clone() };
            let edited = edit.apply(document).ok();
            let proven = edited
                .as_ref()
                .and_then(|text| manifest::Parsed::new(text).ok())
                .filter(|after| edit.prove(document, after).is_ok());
            for (name, agent) in proven.iter().flat_map(|after| after.manifest.agents.iter()) {
                assert_eq!(agent.declared, manifest.agents.get(name).unwrap().declared);
            }
        }
        (manifest.issues.clone(), !manifest.agents.is_empty())
    });
}

#[test]
fn no_blueprint_breaks_its_reader() {
    let seeds = [
        include_str!("../../../../../examples/blueprints/support-digest/caldera.agent.yaml"),
        include_str!("../../../../../examples/blueprints/adapter/caldera.agent.yaml"),
    ];
    fuzz(&seeds, |input| {
        let reading = blueprint::Reading::new(input, &|_| blueprint::Presence::There);
        assert!(!reading.blueprint.name.is_empty() || reading.issues.iter().any(api::Issue::is_error));
        (reading.issues, !reading.blueprint.name.is_empty())
    });
}

async fn piped(checkout: &Checkout, line: &str, input: &[u8]) -> Vec<u8> {
    let mut git = Command::new("git");
    git.current_dir(&checkout.folder)
        .args(line.split(' '))
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .stderr(Stdio::null());
    let mut git = git.spawn().unwrap();
    git.stdin.take().unwrap().write_all(input).await.unwrap();
    git.wait_with_output().await.unwrap().stdout
}

/// One of the manifest, the tree, the commit and the whole request is mutated. The checksums around it are right.
#[tokio::test(flavor = "multi_thread", worker_threads = 2)]
async fn no_push_breaks_the_server_or_moves_a_ref_unreported() {
    live(async |live| {
        let server = Place::of(live).serve(&[]).await;
        let checkout = live.owner.clones().await;
        let mut random = seeded();
        let owner = live.owner.at(&server.url);
        let mut landed = 0;
        for case in 0..40 * scale() {
            let tip = live.served("rev-parse main").await;
            let refs = live.served("for-each-ref").await;
            let mut part =
                |index: usize, good: Vec<u8>| if case % 4 == index { mutated(&good, &mut random) } else { good };
            let stored = async |kind: &str, content: Vec<u8>| {
                String::from_utf8(
                    piped(&checkout, &format!("hash-object -w --literally --stdin -t {kind}"), &content).await,
                )
                .unwrap()
            };
            let blob = stored("blob", part(0, format!("{MANIFEST}# {case}\n").into())).await;
            let id = (0..20).map(|index| u8::from_str_radix(&blob[index * 2..][..2], 16).unwrap());
            let tree = stored("tree", part(1, b"100644 beeuni.yaml\0".iter().copied().chain(id).collect())).await;
            let signed = "T <t@example.com> 1 +0000";
            let commit = stored(
                "commit",
                part(2, format!("tree {tree}parent {tip}\nauthor {signed}\ncommitter {signed}\n\nM\n").into()),
            )
            .await;
            let pack = piped(&checkout, "pack-objects --stdout", format!("{commit}{tree}{blob}").as_bytes()).await;
            let command = format!("{tip} {} refs/heads/main\0report-status", commit.trim());
            let body = part(3, [format!("{:04x}{command}0000", command.len() + 4).into(), pack].concat());

            let reply =
                send(owner.request("POST /git/p.git/git-receive-pack").body(body).timeout(Duration::from_secs(60)))
                    .await;
            assert!(
                reply.status == 200 && !reply.text.contains("unavailable"),
                "case {case}: {}\n{}",
                reply.text,
                server.log()
            );
            let has_moved = live.served("for-each-ref").await != refs;
            // A request that no longer asks for a report gets none.
            assert!(
                has_moved == reply.text.contains("ok refs/") || reply.text.is_empty(),
                "case {case}: {}",
                reply.text
            );
            landed += usize::from(has_moved);
        }
        assert!(landed > 0);
        let folder = live.app.store.repository_folder("p").await.unwrap();
        let lenient = repo::HARMLESS_FAULTS
            .iter()
            .chain(&repo::FAULTS_OF_AUTHORS)
            .map(|fault| ["-c".into(), format!("fsck.{fault}=ignore")]);
        let fsck = Command::new("git")
            .current_dir(folder)
            .args(lenient.flat_map(|pair: [String; 2]| pair))
            .arg("fsck")
            .output()
            .await
            .unwrap();
        assert!(fsck.status.success(), "{fsck:?}");
    })
    .await;
}
