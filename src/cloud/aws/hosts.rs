//! Where each service answers, in each partition.

use super::names::partition_of_region;

/// The region that answers for a partition's global services, and logs their events.
pub fn global_region(partition: &str) -> &'static str {
    match partition {
        "aws-cn" => "cn-north-1",
        "aws-us-gov" => "us-gov-west-1",
        "aws-eusc" => "eusc-de-east-1",
        _ => "us-east-1",
    }
}

/// `service` is the name that a request is signed for.
pub fn host(service: &str, region: &str, wants_fips: bool) -> String {
    let partition = partition_of_region(region);
    // In GovCloud only S3 has FIPS endpoints of its own: the others are so already.
    let fips = if wants_fips && (partition != "aws-us-gov" || service.starts_with("s3")) { "-fips" } else { "" };
    let name = if service == "s3express" { "s3express-control" } else { service };
    match (service, partition) {
        (_, "aws-cn") => format!("{name}{fips}.{region}.amazonaws.com.cn"),
        (_, "aws-eusc") => format!("{name}{fips}.{region}.amazonaws.eu"),
        ("iam", "aws-us-gov") => "iam.us-gov.amazonaws.com".into(),
        ("iam", _) => format!("iam{fips}.amazonaws.com"),
        _ => format!("{name}{fips}.{region}.amazonaws.com"),
    }
}

#[cfg(test)]
mod tests {
    use super::{global_region, host};

    /// As botocore 1.45 resolves them.
    #[test]
    fn each_partition_has_its_own_hosts() {
        let hosts = |partition, fips| {
            ["iam", "cloudtrail", "s3express"].map(|own| host(own, global_region(partition), fips)).join(" ")
        };
        let all = [("aws", false), ("aws", true), ("aws-us-gov", true), ("aws-cn", false), ("aws-eusc", false)];
        assert_eq!(
            all.map(|(partition, fips)| hosts(partition, fips)),
            [
                "iam.amazonaws.com cloudtrail.us-east-1.amazonaws.com s3express-control.us-east-1.amazonaws.com",
                "iam-fips.amazonaws.com cloudtrail-fips.us-east-1.amazonaws.com s3express-control-fips.us-east-1.amazonaws.com",
                "iam.us-gov.amazonaws.com cloudtrail.us-gov-west-1.amazonaws.com s3express-control-fips.us-gov-west-1.amazonaws.com",
                "iam.cn-north-1.amazonaws.com.cn cloudtrail.cn-north-1.amazonaws.com.cn s3express-control.cn-north-1.amazonaws.com.cn",
                "iam.eusc-de-east-1.amazonaws.eu cloudtrail.eusc-de-east-1.amazonaws.eu s3express-control.eusc-de-east-1.amazonaws.eu",
            ]
        );
    }
}
