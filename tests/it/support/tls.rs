//! A TLS front for a loopback server, as some libraries log in over HTTPS only.

use std::sync::Arc;

use rustls::ServerConfig;
use rustls::pki_types::PrivateKeyDer;
use tokio::net::{TcpListener, TcpStream};
use tokio_rustls::TlsAcceptor;

use super::{RUNTIME, Server, World};

/// Gives the front's URL, and has the world's program trust it.
pub fn behind_tls(server: &Server, world: &mut World) -> String {
    let own = rcgen::generate_simple_self_signed(["127.0.0.1".to_owned()]).unwrap();
    world.write("trusted.pem", own.cert.pem());
    world.env.push(("SSL_CERT_FILE", world.path("trusted.pem").display().to_string()));
    let provider = Arc::new(rustls::crypto::aws_lc_rs::default_provider());
    let config = ServerConfig::builder_with_provider(provider).with_safe_default_protocol_versions().unwrap();
    let key = PrivateKeyDer::try_from(own.signing_key.serialize_der()).unwrap();
    let config = config.with_no_client_auth().with_single_cert(vec![own.cert.der().clone()], key).unwrap();
    let listener = RUNTIME.block_on(TcpListener::bind("127.0.0.1:0")).unwrap();
    let (url, behind) = (format!("https://{}", listener.local_addr().unwrap()), server.url.replace("http://", ""));
    let acceptor = TlsAcceptor::from(Arc::new(config));
    RUNTIME.spawn(async move {
        while let Ok((client, _)) = listener.accept().await {
            let (acceptor, behind) = (acceptor.clone(), behind.clone());
            tokio::spawn(async move {
                tokio::io::copy_bidirectional(
                    &mut acceptor.accept(client).await?,
                    &mut TcpStream::connect(behind).await?,
                )
                .await
            });
        }
    });
    url
}
