// Usage: node typescript_client.cjs PACKAGE URL TOOL
// Prints the URL to sign in at, and reads the redirect's query from stdin. Then, for each further
// line, spoils its access token, makes ten calls at once, and prints how they went.
const readline = require("node:readline");

const [sdk, url, tool] = process.argv.slice(2);
const { Client, StreamableHTTPClientTransport } = sdk.endsWith("/sdk")
  ? { ...require(`${sdk}/client/index.js`), ...require(`${sdk}/client/streamableHttp.js`) }
  : require(sdk);

const redirectUrl = "http://127.0.0.1:9/back";
const saved = { refreshes: 0 };
const authProvider = {
  redirectUrl,
  clientMetadata: { redirect_uris: [redirectUrl], token_endpoint_auth_method: "none" },
  clientInformation: () => saved.client,
  saveClientInformation: (client) => void (saved.client = client),
  tokens: () => saved.tokens,
  saveTokens: (tokens) => void ((saved.tokens = tokens), saved.refreshes++),
  codeVerifier: () => saved.verifier,
  saveCodeVerifier: (verifier) => void (saved.verifier = verifier),
  redirectToAuthorization: (page) => console.log(page.href),
};

async function connect() {
  const client = new Client({ name: "tests", version: "1" });
  await client.connect(new StreamableHTTPClientTransport(new URL(url), { authProvider }));
  return client;
}

async function main() {
  const lines = readline.createInterface({ input: process.stdin })[Symbol.asyncIterator]();
  const transport = new StreamableHTTPClientTransport(new URL(url), { authProvider });
  await new Client({ name: "tests", version: "1" }).connect(transport).catch((error) => {
    if (!saved.verifier) throw error;
  });
  const answer = new URLSearchParams((await lines.next()).value);
  await transport.finishAuth(answer.get("code"), answer.get("iss"));

  // Several connections share the saved tokens, as the windows of an editor do.
  const clients = await Promise.all(Array.from({ length: 5 }, connect));
  while (!(await lines.next()).done) {
    saved.tokens = { ...saved.tokens, access_token: `${saved.tokens.access_token}AAAA` };
    saved.refreshes = 0;
    const calls = [...clients, ...clients].map((client) => client.callTool({ name: tool }));
    const succeeded = (await Promise.all(calls)).filter((result) => !result.isError).length;
    console.log(JSON.stringify({ succeeded, refreshes: saved.refreshes }));
  }
  await Promise.all(clients.map((client) => client.close()));
}

main();
