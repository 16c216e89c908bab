//! The names of AWS's objects, where they follow from their arguments.

#[rustfmt::skip]
const NAMES: [(&str, &str, &str); 38] = [
    ("aws_iam_role", "id", "{name}"),
    ("aws_iam_role", "path", "/"),
    ("aws_iam_role", "arn", "arn:{@realm}:iam::{@home}:role{path}{name}"),
    ("aws_iam_user", "id", "{name}"),
    ("aws_iam_user", "path", "/"),
    ("aws_iam_user", "arn", "arn:{@realm}:iam::{@home}:user{path}{name}"),
    ("aws_iam_group", "id", "{name}"),
    ("aws_iam_group", "path", "/"),
    ("aws_iam_group", "arn", "arn:{@realm}:iam::{@home}:group{path}{name}"),
    ("aws_iam_policy", "id", "{arn}"),
    ("aws_iam_policy", "path", "/"),
    ("aws_iam_policy", "arn", "arn:{@realm}:iam::{@home}:policy{path}{name}"),
    ("aws_s3_bucket", "id", "{bucket}"),
    ("aws_s3_bucket", "arn", "arn:{@realm}:s3:::{bucket}"),
    ("aws_sqs_queue", "region", "{@region}"),
    ("aws_sqs_queue", "id", "{url}"),
    ("aws_sqs_queue", "url", "https://sqs.{region}.amazonaws.com/{@home}/{name}"),
    ("aws_sqs_queue", "arn", "arn:{@realm}:sqs:{region}:{@home}:{name}"),
    ("aws_sns_topic", "region", "{@region}"),
    ("aws_sns_topic", "id", "{arn}"),
    ("aws_sns_topic", "arn", "arn:{@realm}:sns:{region}:{@home}:{name}"),
    ("aws_kms_key", "region", "{@region}"),
    ("aws_kms_key", "id", "{key_id}"),
    ("aws_kms_key", "arn", "arn:{@realm}:kms:{region}:{@home}:key/{key_id}"),
    ("aws_lambda_function", "region", "{@region}"),
    ("aws_lambda_function", "id", "{function_name}"),
    ("aws_lambda_function", "arn", "arn:{@realm}:lambda:{region}:{@home}:function:{function_name}"),
    ("aws_ecr_repository", "id", "{name}"),
    ("aws_secretsmanager_secret", "id", "{arn}"),
    ("data.aws_iam_role", "id", "{name}"),
    ("data.aws_s3_bucket", "id", "{bucket}"),
    ("data.aws_s3_bucket", "arn", "arn:{@realm}:s3:::{bucket}"),
    ("data.aws_caller_identity", "account_id", "{@home}"),
    ("data.aws_caller_identity", "id", "{@home}"),
    ("data.aws_partition", "partition", "{@realm}"),
    ("data.aws_partition", "id", "{@realm}"),
    ("data.aws_region", "region", "{@region}"),
    ("data.aws_region", "name", "{region}"),
];

pub fn follows(r#type: &str, attribute: &str) -> Option<&'static str> {
    NAMES.iter().find(|row| (row.0, row.1) == (r#type, attribute)).map(|(.., template)| *template)
}
