use serde_json::{Value, json};

use super::*;
use crate::model::{Documents, Reach};

fn said(one: &Condition, other: Option<&Condition>) -> Vec<String> {
    AwsDocuments.only_in(one, other).into_iter().map(|statement| statement.text).collect()
}

/// Each statement allows, unless it says otherwise.
fn document(statements: &[Value]) -> Arc<Condition> {
    let mut statements = statements.to_vec();
    statements.iter_mut().filter(|own| own["Effect"].is_null()).for_each(|own| own["Effect"] = "Allow".into());
    canonical(&json!({"Statement": statements}).to_string()).unwrap()
}

/// What is gained, and what is lost.
fn edit(before: &[Value], after: &[Value]) -> [Vec<String>; 2] {
    let (before, after) = (document(before), document(after));
    [said(&after, Some(&before)), said(&before, Some(&after))]
}

const GITHUB: &str = "arn:aws:iam::111122223333:oidc-provider/token.actions.githubusercontent.com";

fn github(operator: &str, subject: &str) -> Value {
    let tests = json!({operator: {"token.actions.githubusercontent.com:sub": subject}, "ForAnyValue:StringEquals": {"x:aud": "sts"}});
    json!({"Action": "sts:AssumeRoleWithWebIdentity", "Principal": {"Federated": GITHUB}, "Condition": tests})
}

#[test]
fn spellings_that_mean_the_same_are_one_document() {
    let one = json!({"Version": "2012-10-17", "Statement": [
        {"Sid": "", "Effect": "Allow", "Action": ["b", "a"], "Principal": {"AWS": "arn:aws-cn:iam::111122223333:root"}},
        {"Effect": "Deny", "Action": "c", "Principal": "*", "Condition": {"Bool": {"aws:SecureTransport": false}}}]});
    let other = json!({"Statement": [
        {"Effect": "Deny", "Action": ["c"], "Principal": {"AWS": ["*"]}, "Condition": {"Bool": {"aws:SecureTransport": ["false"]}}},
        {"Effect": "Allow", "Action": ["a", "b"], "Principal": {"AWS": ["111122223333"]}, "Condition": {}}], "Version": "2012-10-17"});
    let document = canonical(&one.to_string()).unwrap();
    assert_eq!(canonical(&other.to_string()).unwrap(), document);
    assert_eq!(canonical(&document.expression).unwrap(), document);
    assert_ne!(canonical(&one.to_string().replace("\"b\"", "\"B\"")).unwrap(), document);
    assert_eq!(
        said(&document, None),
        ["Allow a, b for 111122223333", "Deny c for anyone if aws:SecureTransport Bool false"]
    );
}

#[test]
fn a_secret_value_is_told_from_another_and_not_kept() {
    let with = |id: &str| {
        let test = json!({"StringEquals": {"sts:ExternalId": id}});
        canonical(&json!({"Statement": {"Effect": "Allow", "Condition": test}}).to_string()).unwrap()
    };
    assert_ne!(with("hunter2"), with("hunter3"));
    assert!(!with("hunter2").expression.contains("hunter") && merge(&[&with("hunter2")]).is_none());
}

#[test]
fn a_plus_is_no_space() {
    let document = from_aws("%7B%22Statement%22%3A%7B%22Effect%22%3A%22Allow%22%2C%22Action%22%3A%22a+b%22%7D%7D");
    assert_eq!(said(&document, None), ["Allow a+b"]);
}

#[test]
fn a_document_may_be_blank_or_in_a_list_and_may_not_be_misspelled() {
    let whole = r#"{"Statement": {"Effect": "Allow", "Action": "a"}}"#;
    assert_eq!(canonical(&format!("[{whole}]")), canonical(whole));
    for blank in [r#"{"Version": "2012-10-17"}"#, r#"{"Version": "2012-10-17", "Id": "a", "Statement": null}"#] {
        assert_eq!(canonical(blank), canonical(r#"{"Version": "2012-10-17", "Statement": []}"#));
    }
    for odd in
        [r#"{"Statements": []}"#, r#"{"Statement": 1}"#, "[]", r#"["2012-10-17", []]"#, &format!("[{whole}, {whole}]")]
    {
        assert_eq!(canonical(odd), None, "{odd}");
    }
}

#[test]
fn an_edit_is_only_what_differs() {
    let on = |actions: &[&str], resources: &[&str]| json!({"Action": actions, "Resource": resources});
    assert_eq!(edit(&[on(&["a", "b"], &["x"])], &[on(&["a", "c"], &["x"])]), [["Allow c on x"], ["Allow b on x"]]);
    assert_eq!(edit(&[on(&["s3:GetObject"], &["x/1"])], &[on(&["S3:get*"], &["x/*"])])[1], [""; 0]);
    assert_eq!(edit(&[on(&["a", "b"], &["x"])], &[on(&["a"], &["x"]), on(&["b"], &["x"])]), [[""; 0]; 2]);
    assert_eq!(edit(&[on(&["s3:Get"], &["x"])], &[json!({"NotAction": "iam:*", "Resource": "*"})])[1], [""; 0]);
    let open = json!({"Action": "a", "Principal": {"AWS": "444455556666"}});
    let mut guarded = open.clone();
    guarded["Condition"] = json!({"Bool": {"aws:MultiFactorAuthPresent": true}});
    let [gained, lost] = edit(&[guarded], &[open]);
    assert_eq!(
        (gained, lost),
        (vec!["Allow a for 444455556666, with no test of aws:MultiFactorAuthPresent".into()], vec![])
    );
}

#[test]
fn a_wider_subject_loses_nothing_and_a_summary_has_the_value_that_differs() {
    let [before, after] =
        [github("StringEquals", "repo:acme/api:ref:main"), github("StringLike", "repo:*")].map(|own| document(&[own]));
    assert_eq!(said(&before, Some(&after)), [""; 0]);
    let brief = &AwsDocuments.only_in(&after, Some(&before))[0].brief;
    assert!(brief.ends_with("githubusercontent.com:sub StringLike repo:*, 1 unchanged condition"), "{brief}");
}

#[test]
fn fifty_actions_on_fifty_resources_stay_a_few_sentences() {
    let wide = |count: usize| {
        let names = |start: &str| Vec::from_iter((0..count).map(|number| format!("{start}{number}")));
        document(&[json!({"Action": names("a"), "Resource": names("r"), "Principal": {"AWS": "444455556666"}})])
    };
    let briefs = Vec::from_iter(AwsDocuments.only_in(&wide(51), Some(&wide(50))).into_iter().map(|own| own.brief));
    assert_eq!(
        briefs,
        [
            "Allow a0, a1, a10 and 47 more for 444455556666 on r50",
            "Allow a50 for 444455556666 on r0, r1, r10 and 48 more"
        ]
    );
    assert_eq!(AwsDocuments.parts(&wide(50)).len(), 1);
}

/// Against a plain list of every principal, action, resource and value.
#[test]
fn what_is_left_is_exactly_what_only_the_one_allows() {
    use proptest::collection::{btree_set, vec};
    use proptest::prelude::*;
    let list = || btree_set("[a-c]", 1..3);
    let statement =
        (list(), list(), list(), proptest::option::of(list())).prop_map(|(who, actions, resources, values)| {
            let tests = values.map_or(json!({}), |values| json!({"StringEquals": {"k": values}}));
            json!({"Principal": {"Service": who}, "Action": actions, "Resource": resources, "Condition": tests})
        });
    let all = |statements: &[Statement]| {
        let mut all = BTreeSet::new();
        for own in statements {
            let values = own
                .tests()
                .next()
                .map_or(["a", "b", "c", "other"].map(String::from).into(), |test| test.values.0.clone());
            for ((_, who), action) in
                own.principal.each().flat_map(|who| own.action.0.iter().map(move |action| (who, action)))
            {
                all.extend(
                    own.resource
                        .0
                        .iter()
                        .flat_map(|on| values.iter().map(move |value| format!("{who} {action} {on} {value}"))),
                );
            }
        }
        all
    };
    let config = ProptestConfig {
        rng_seed: proptest::test_runner::RngSeed::Fixed(1),
        failure_persistence: None,
        ..Default::default()
    };
    proptest!(config, |(one in vec(statement.clone(), 0..4), other in vec(statement, 0..4))| {
        let [one, other] = [one, other].map(|own| Document::of(&document(&own)).unwrap());
        let [in_one, in_other] = [&one, &other].map(|own| all(&Vec::from_iter(own.statements.clone())));
        let left = one.less(&other);
        prop_assert!(all(&left).is_superset(&(&in_one - &in_other)) && all(&left).is_subset(&in_one));
        for piece in left {
            prop_assert!(!all(&[piece]).is_subset(&in_other));
        }
    });
}

#[test]
fn everyone_is_the_public_unless_a_condition_says_who() {
    let reach = |tests: Value| reach_of(&document(&[json!({"Action": "a", "Principal": "*", "Condition": tests})]));
    let open = [
        json!({}),
        json!({"Bool": {"aws:SecureTransport": true}}),
        json!({"StringLike": {"aws:PrincipalArn": "arn:aws:iam::*:role/ci"}}),
        json!({"ArnLike": {"aws:SourceArn": "arn:aws:s3:::*"}}),
        json!({"StringNotEquals": {"aws:PrincipalAccount": "444455556666"}}),
        json!({"StringEqualsIfExists": {"aws:SourceVpce": "vpce-1"}}),
        json!({"ForAllValues:StringLike": {"aws:PrincipalOrgPaths": "o-a/*"}}),
        json!({"IpAddress": {"aws:SourceIp": ["192.0.2.0/24", "0.0.0.0/1"]}}),
        json!({"StringEquals": {"aws:Referer": "site", "aws:SourceAccount": "${aws:PrincipalAccount}"}}),
        json!({"Null": {"aws:PrincipalOrgID": false}}),
    ];
    open.into_iter().for_each(|tests| assert_eq!(reach(tests.clone()), Reach::Public, "{tests}"));
    let narrow = [
        json!({"StringEquals": {"AWS:SourceOwner": "111122223333"}}),
        json!({"ForAnyValue:StringLike": {"aws:PrincipalOrgPaths": "o-a/*"}}),
        json!({"ArnLike": {"aws:SourceArn": "arn:aws:s3:*:*:uploads"}}),
        json!({"ArnLike": {"aws:PrincipalArn": "arn:aws:iam::111122223333:role/*"}}),
        json!({"IpAddress": {"aws:SourceIp": "192.0.2.0/24"}}),
    ];
    narrow.into_iter().for_each(|tests| assert_eq!(reach(tests.clone()), Reach::Limited, "{tests}"));
}

#[test]
fn a_subject_and_an_action_are_weighed_by_what_they_match() {
    let reach = |statement: Value| reach_of(&document(&[statement]));
    let subjects = ["repo:*", "repo:acme*", "repo:acme/*", "repo:acme/api:ref:main"];
    assert_eq!(
        subjects.map(|own| reach(github("StringLike", own))),
        [Reach::Public, Reach::Public, Reach::Wildcard, Reach::Limited]
    );
    assert_eq!(
        [reach(github("ForAllValues:StringEquals", "repo:a/b")), reach(github("Null", "false"))],
        [Reach::Limited, Reach::Public]
    );
    let on_all = |key: &str, action: &str| reach(json!({key: action, "Resource": "*"}));
    assert_eq!([on_all("Action", "*"), on_all("Action", "IAM:*"), on_all("NotAction", "s3:*")], [Reach::Admin; 3]);
    assert_eq!([on_all("Action", "s3:*"), on_all("NotAction", "iam:*")], [Reach::Limited; 2]);
    assert_eq!(reach(json!({"Effect": "Deny", "Action": "*", "Resource": "*"})), Reach::Limited);
    assert_eq!(reach(json!({"Action": "*", "Resource": "*", "Principal": {"AWS": "111122223333"}})), Reach::Limited);
}
