-- PostgreSQL's image runs this once, when its volume is new. `vitrine migrate --grant gateway` gives the rights.
\getenv password GATEWAY_PASSWORD
CREATE ROLE gateway LOGIN PASSWORD :'password';
