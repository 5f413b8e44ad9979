// Wires the pages to their addresses, and starts.

import { costPage } from "./cost/page.js";
import { homePage } from "./home/page.js";
import { connect } from "./lib/live.js";
import { restorePush } from "./lib/push.js";
import { route } from "./lib/router.js";
import { providersPage } from "./providers/page.js";
import { reportPage } from "./report/page.js";
import { searchPage } from "./search/page.js";
import { sessionPage } from "./session/page.js";
import { mountShell } from "./ui/shell.js";
import { missingPage } from "./ui/states.js";

route(mountShell(), [
  [/^\/$/, homePage],
  [/^\/sessions\/([^/]+)$/, sessionPage],
  [/^\/search$/, searchPage],
  [/^\/report$/, reportPage],
  [/^\/cost$/, costPage],
  [/^\/providers$/, providersPage],
  [/^/, missingPage],
]);
connect();
restorePush().catch(() => {});
