-- The tables of sessions from a database that OpenCode 1.19.5 began, and OpenCode 2.2.5 was still using.
PRAGMA foreign_keys = OFF;
CREATE TABLE `session` (
  `id` text PRIMARY KEY,
  `project_id` text NOT NULL,
  `workspace_id` text,
  `parent_id` text,
  `slug` text NOT NULL,
  `directory` text NOT NULL,
  `path` text,
  `title` text NOT NULL,
  `version` text NOT NULL,
  `share_url` text,
  `summary_additions` integer,
  `summary_deletions` integer,
  `summary_files` integer,
  `summary_diffs` text,
  `metadata` text,
  `cost` real DEFAULT 0 NOT NULL,
  `tokens_input` integer DEFAULT 0 NOT NULL,
  `tokens_output` integer DEFAULT 0 NOT NULL,
  `tokens_reasoning` integer DEFAULT 0 NOT NULL,
  `tokens_cache_read` integer DEFAULT 0 NOT NULL,
  `tokens_cache_write` integer DEFAULT 0 NOT NULL,
  `revert` text,
  `permission` text,
  `agent` text,
  `model` text,
  `time_created` integer NOT NULL,
  `time_updated` integer NOT NULL,
  `time_compacting` integer,
  `time_archived` integer,
  CONSTRAINT `fk_session_project_id_project_id_fk` FOREIGN KEY (`project_id`) REFERENCES `project`(`id`) ON DELETE CASCADE
);
CREATE INDEX `session_project_idx` ON `session` (`project_id`);
CREATE INDEX `session_workspace_idx` ON `session` (`workspace_id`);
CREATE INDEX `session_parent_idx` ON `session` (`parent_id`);
INSERT INTO session VALUES('ses_d31359aa4ffeQItQ7YZnelw8Fy','global',NULL,NULL,'happy-moon','/demo/project','demo/project','A title','1.19.5',NULL,0,0,0,NULL,NULL,0.02,120,14,6,80,0,NULL,NULL,'build','{"id":"m","providerID":"scripted","variant":"default"}',1798765700443,1798765707662,NULL,NULL);
INSERT INTO session VALUES('ses_d313589a1ffebjNLNQeVO311V0','global',NULL,'ses_d31359aa4ffeQItQ7YZnelw8Fy','shiny-orchid','/demo/project','demo/project','reader (@general subagent)','1.19.5',NULL,0,0,0,NULL,NULL,0.01,60,7,3,40,0,NULL,'[{"permission":"task","pattern":"*","action":"deny"}]','general','{"id":"m","providerID":"scripted","variant":"default"}',1798765704798,1798765706424,NULL,NULL);
INSERT INTO session VALUES('ses_d31358947ffefsN94y30m1ijCr','global',NULL,'ses_d31359aa4ffeQItQ7YZnelw8Fy','lucky-lagoon','/demo/project','demo/project','broken (@general subagent)','1.19.5',NULL,0,0,0,NULL,NULL,0.0,0,0,0,0,0,NULL,'[{"permission":"task","pattern":"*","action":"deny"}]','general','{"id":"m","providerID":"scripted","variant":"default"}',1798765704888,1798765706152,NULL,NULL);
INSERT INTO session VALUES('ses_d313588defferP3ZaBjI5o69p5','global',NULL,'ses_d31359aa4ffeQItQ7YZnelw8Fy','sunny-falcon','/demo/project','demo/project','refused (@general subagent)','1.19.5',NULL,0,0,0,NULL,NULL,0.01,60,7,3,40,0,NULL,'[{"permission":"task","pattern":"*","action":"deny"}]','general','{"id":"m","providerID":"scripted","variant":"default"}',1798765704993,1798765707541,NULL,NULL);
CREATE TABLE `message` (
  `id` text PRIMARY KEY,
  `session_id` text NOT NULL,
  `time_created` integer NOT NULL,
  `time_updated` integer NOT NULL,
  `data` text NOT NULL,
  CONSTRAINT `fk_message_session_id_session_id_fk` FOREIGN KEY (`session_id`) REFERENCES `session`(`id`) ON DELETE CASCADE
);
CREATE INDEX `message_session_time_created_id_idx` ON `message` (`session_id`,`time_created`,`id`);
INSERT INTO message VALUES('msg_2ceca65f5001CSBsIc2Ey9HF16','ses_d31359aa4ffeQItQ7YZnelw8Fy',1798765700597,1798765707672,'{"role":"user","time":{"created":1798765700597},"agent":"build","model":{"providerID":"scripted","modelID":"m"},"summary":{"diffs":[]}}');
INSERT INTO message VALUES('msg_2ceca73b4001U44U3W9Z6ahdLm','ses_d31359aa4ffeQItQ7YZnelw8Fy',1798765704116,1798765707466,'{"parentID":"msg_2ceca65f5001CSBsIc2Ey9HF16","role":"assistant","mode":"build","agent":"build","path":{"cwd":"/demo/project","root":"/"},"cost":0.01,"tokens":{"total":110,"input":60,"output":7,"reasoning":3,"cache":{"write":0,"read":40}},"modelID":"m","providerID":"scripted","time":{"created":1798765704116,"completed":1798765707466},"finish":"tool-calls"}');
INSERT INTO message VALUES('msg_2ceca7681001AfFLpZv2QGIGRF','ses_d313589a1ffebjNLNQeVO311V0',1798765704834,1798765706470,'{"role":"user","time":{"created":1798765704834},"agent":"general","model":{"providerID":"scripted","modelID":"m"},"summary":{"diffs":[]}}');
INSERT INTO message VALUES('msg_2ceca76d2001wDoqA9JPtjT85N','ses_d31358947ffefsN94y30m1ijCr',1798765704915,1798765706175,'{"role":"user","time":{"created":1798765704915},"agent":"general","model":{"providerID":"scripted","modelID":"m"},"summary":{"diffs":[]}}');
INSERT INTO message VALUES('msg_2ceca773b001ldfntJiFz00Nhm','ses_d313588defferP3ZaBjI5o69p5',1798765705025,1798765707561,'{"role":"user","time":{"created":1798765705025},"agent":"general","model":{"providerID":"scripted","modelID":"m"},"summary":{"diffs":[]}}');
INSERT INTO message VALUES('msg_2ceca77dc0010wzh1gq3g5FjDp','ses_d313589a1ffebjNLNQeVO311V0',1798765705180,1798765706293,'{"parentID":"msg_2ceca7681001AfFLpZv2QGIGRF","role":"assistant","mode":"general","agent":"general","path":{"cwd":"/demo/project","root":"/"},"cost":0.01,"tokens":{"total":110,"input":60,"output":7,"reasoning":3,"cache":{"write":0,"read":40}},"modelID":"m","providerID":"scripted","time":{"created":1798765705180,"completed":1798765706292},"finish":"stop"}');
INSERT INTO message VALUES('msg_2ceca7802001g79AnTA1c9IdWw','ses_d31358947ffefsN94y30m1ijCr',1798765705218,1798765706335,'{"parentID":"msg_2ceca76d2001wDoqA9JPtjT85N","role":"assistant","mode":"general","agent":"general","path":{"cwd":"/demo/project","root":"/"},"cost":0,"tokens":{"input":0,"output":0,"reasoning":0,"cache":{"read":0,"write":0}},"modelID":"m","providerID":"scripted","time":{"created":1798765705218,"completed":1798765706334},"error":{"name":"APIError","data":{"message":"scripted failure","statusCode":400,"isRetryable":false,"responseHeaders":{"connection":"close","content-type":"application/json","date":"Fri, 01 Jan 2027 01:08:25 GMT","retry-after-ms":"50","transfer-encoding":"chunked"},"responseBody":"{\"error\":{\"message\":\"scripted failure\"}}","metadata":{"url":"http://127.0.0.1:46469/v1/chat/completions"}}}}');
INSERT INTO message VALUES('msg_2ceca7821001TWiu0h63aGR64d','ses_d313588defferP3ZaBjI5o69p5',1798765705249,1798765707440,'{"parentID":"msg_2ceca773b001ldfntJiFz00Nhm","role":"assistant","mode":"general","agent":"general","path":{"cwd":"/demo/project","root":"/"},"cost":0.01,"tokens":{"total":110,"input":60,"output":7,"reasoning":3,"cache":{"write":0,"read":40}},"modelID":"m","providerID":"scripted","time":{"created":1798765705249,"completed":1798765707438},"finish":"tool-calls"}');
INSERT INTO message VALUES('msg_2ceca80d7001JL4whdNBk5CrDC','ses_d31359aa4ffeQItQ7YZnelw8Fy',1798765707479,1798765707650,'{"parentID":"msg_2ceca65f5001CSBsIc2Ey9HF16","role":"assistant","mode":"build","agent":"build","path":{"cwd":"/demo/project","root":"/"},"cost":0.01,"tokens":{"total":110,"input":60,"output":7,"reasoning":3,"cache":{"write":0,"read":40}},"modelID":"m","providerID":"scripted","time":{"created":1798765707479,"completed":1798765707648},"finish":"stop"}');
CREATE TABLE `part` (
  `id` text PRIMARY KEY,
  `message_id` text NOT NULL,
  `session_id` text NOT NULL,
  `time_created` integer NOT NULL,
  `time_updated` integer NOT NULL,
  `data` text NOT NULL,
  CONSTRAINT `fk_part_message_id_message_id_fk` FOREIGN KEY (`message_id`) REFERENCES `message`(`id`) ON DELETE CASCADE
);
CREATE INDEX `part_message_id_id_idx` ON `part` (`message_id`,`id`);
CREATE INDEX `part_session_idx` ON `part` (`session_id`);
INSERT INTO part VALUES('prt_2ceca6605001gKlfD3yKyAJybT','msg_2ceca65f5001CSBsIc2Ey9HF16','ses_d31359aa4ffeQItQ7YZnelw8Fy',1798765700630,1798765700633,'{"type":"text","text":"one"}');
INSERT INTO part VALUES('prt_2ceca7617001M5rx4LrXhxUjM7','msg_2ceca73b4001U44U3W9Z6ahdLm','ses_d31359aa4ffeQItQ7YZnelw8Fy',1798765704727,1798765704738,'{"type":"step-start"}');
INSERT INTO part VALUES('prt_2ceca762c001fEyeaoJcZP5w8a','msg_2ceca73b4001U44U3W9Z6ahdLm','ses_d31359aa4ffeQItQ7YZnelw8Fy',1798765704748,1798765706317,'{"type":"tool","tool":"task","callID":"call_2","state":{"status":"completed","input":{"description":"reader","prompt":"reader","subagent_type":"general"},"output":"<task id=\"ses_d313589a1ffebjNLNQeVO311V0\" state=\"completed\">\n<task_result>\nRead.\n</task_result>\n</task>","metadata":{"parentSessionId":"ses_d31359aa4ffeQItQ7YZnelw8Fy","sessionId":"ses_d313589a1ffebjNLNQeVO311V0","model":{"modelID":"m","providerID":"scripted"},"truncated":false},"title":"reader","time":{"start":1798765704822,"end":1798765706316}}}');
INSERT INTO part VALUES('prt_2ceca768c001mDQoKO7uaaQPpb','msg_2ceca7681001AfFLpZv2QGIGRF','ses_d313589a1ffebjNLNQeVO311V0',1798765704847,1798765704848,'{"type":"text","text":"reader"}');
INSERT INTO part VALUES('prt_2ceca76a6001wRCI0BaViNbLU6','msg_2ceca73b4001U44U3W9Z6ahdLm','ses_d31359aa4ffeQItQ7YZnelw8Fy',1798765704871,1798765706350,'{"type":"tool","tool":"task","callID":"call_3","state":{"status":"error","input":{"description":"broken","prompt":"broken","subagent_type":"general"},"error":"Subagent failed (task_id: ses_d31358947ffefsN94y30m1ijCr): scripted failure","metadata":{"parentSessionId":"ses_d31359aa4ffeQItQ7YZnelw8Fy","sessionId":"ses_d31358947ffefsN94y30m1ijCr","model":{"modelID":"m","providerID":"scripted"}},"time":{"start":1798765704900,"end":1798765706350}}}');
INSERT INTO part VALUES('prt_2ceca76d8001OF72bRrtbPRGm6','msg_2ceca76d2001wDoqA9JPtjT85N','ses_d31358947ffefsN94y30m1ijCr',1798765704938,1798765704939,'{"type":"text","text":"broken"}');
INSERT INTO part VALUES('prt_2ceca7709001uLDMLYvJFzpIBN','msg_2ceca73b4001U44U3W9Z6ahdLm','ses_d31359aa4ffeQItQ7YZnelw8Fy',1798765704969,1798765707451,'{"type":"tool","tool":"task","callID":"call_4","state":{"status":"error","input":{"description":"refused","prompt":"refused","subagent_type":"general"},"error":"Subagent failed (task_id: ses_d313588defferP3ZaBjI5o69p5): The user rejected permission to use this specific tool call.","metadata":{"parentSessionId":"ses_d31359aa4ffeQItQ7YZnelw8Fy","sessionId":"ses_d313588defferP3ZaBjI5o69p5","model":{"modelID":"m","providerID":"scripted"}},"time":{"start":1798765705014,"end":1798765707450}}}');
INSERT INTO part VALUES('prt_2ceca774a001fwJfuOJS2XxnWS','msg_2ceca773b001ldfntJiFz00Nhm','ses_d313588defferP3ZaBjI5o69p5',1798765705041,1798765705042,'{"type":"text","text":"refused"}');
INSERT INTO part VALUES('prt_2ceca7be7001K0hIG5kQkC2pfK','msg_2ceca77dc0010wzh1gq3g5FjDp','ses_d313589a1ffebjNLNQeVO311V0',1798765706215,1798765706223,'{"type":"step-start"}');
INSERT INTO part VALUES('prt_2ceca7bf2001NymjeAVZVY69zg','msg_2ceca77dc0010wzh1gq3g5FjDp','ses_d313589a1ffebjNLNQeVO311V0',1798765706226,1798765706247,'{"type":"reasoning","text":"Hm.","time":{"start":1798765706226,"end":1798765706246}}');
INSERT INTO part VALUES('prt_2ceca7c08001S30ZvGKciFMuWm','msg_2ceca77dc0010wzh1gq3g5FjDp','ses_d313589a1ffebjNLNQeVO311V0',1798765706248,1798765706268,'{"type":"text","text":"Read.","time":{"start":1798765706248,"end":1798765706266}}');
INSERT INTO part VALUES('prt_2ceca7c26001knFtl0N3DU6lCy','msg_2ceca77dc0010wzh1gq3g5FjDp','ses_d313589a1ffebjNLNQeVO311V0',1798765706278,1798765706279,'{"reason":"stop","type":"step-finish","tokens":{"total":110,"input":60,"output":7,"reasoning":3,"cache":{"write":0,"read":40}},"cost":0.01}');
INSERT INTO part VALUES('prt_2ceca7c7b0012qCSV7fMsPpZNB','msg_2ceca7821001TWiu0h63aGR64d','ses_d313588defferP3ZaBjI5o69p5',1798765706363,1798765706365,'{"type":"step-start"}');
INSERT INTO part VALUES('prt_2ceca7c7e001Cryip5CyGKJrtz','msg_2ceca7821001TWiu0h63aGR64d','ses_d313588defferP3ZaBjI5o69p5',1798765706366,1798765707372,'{"type":"tool","tool":"bash","callID":"call_7","state":{"status":"error","input":{"command":"true","description":"x"},"error":"The user rejected permission to use this specific tool call.","time":{"start":1798765706383,"end":1798765707369}}}');
INSERT INTO part VALUES('prt_2ceca807d001mSEDMzthi3WwzJ','msg_2ceca7821001TWiu0h63aGR64d','ses_d313588defferP3ZaBjI5o69p5',1798765707389,1798765707418,'{"reason":"tool-calls","type":"step-finish","tokens":{"total":110,"input":60,"output":7,"reasoning":3,"cache":{"write":0,"read":40}},"cost":0.01}');
INSERT INTO part VALUES('prt_2ceca80bd0013TlJK6KoVg5cJy','msg_2ceca73b4001U44U3W9Z6ahdLm','ses_d31359aa4ffeQItQ7YZnelw8Fy',1798765707453,1798765707461,'{"reason":"tool-calls","type":"step-finish","tokens":{"total":110,"input":60,"output":7,"reasoning":3,"cache":{"write":0,"read":40}},"cost":0.01}');
INSERT INTO part VALUES('prt_2ceca8153001R51hbFuCB8VqWB','msg_2ceca80d7001JL4whdNBk5CrDC','ses_d31359aa4ffeQItQ7YZnelw8Fy',1798765707603,1798765707604,'{"type":"step-start"}');
INSERT INTO part VALUES('prt_2ceca8154001kFdqrb55v5guH6','msg_2ceca80d7001JL4whdNBk5CrDC','ses_d31359aa4ffeQItQ7YZnelw8Fy',1798765707617,1798765707631,'{"type":"text","text":"Done.","time":{"start":1798765707604,"end":1798765707629}}');
INSERT INTO part VALUES('prt_2ceca8175001OB9om5tGkQ7S3m','msg_2ceca80d7001JL4whdNBk5CrDC','ses_d31359aa4ffeQItQ7YZnelw8Fy',1798765707637,1798765707638,'{"reason":"stop","type":"step-finish","tokens":{"total":110,"input":60,"output":7,"reasoning":3,"cache":{"write":0,"read":40}},"cost":0.01}');
CREATE TABLE `session_v2` (
  `id` text PRIMARY KEY,
  `project_id` text NOT NULL,
  `workspace_id` text,
  `parent_id` text,
  `fork_session_id` text,
  `fork_boundary` text,
  `slug` text NOT NULL,
  `directory` text NOT NULL,
  `path` text,
  `title` text,
  `version` text NOT NULL,
  `share_url` text,
  `summary_additions` integer,
  `summary_deletions` integer,
  `summary_files` integer,
  `summary_diffs` text,
  `metadata` text,
  `cost` real DEFAULT 0 NOT NULL,
  `tokens_input` integer DEFAULT 0 NOT NULL,
  `tokens_output` integer DEFAULT 0 NOT NULL,
  `tokens_reasoning` integer DEFAULT 0 NOT NULL,
  `tokens_cache_read` integer DEFAULT 0 NOT NULL,
  `tokens_cache_write` integer DEFAULT 0 NOT NULL,
  `revert` text,
  `permission` text,
  `agent` text,
  `model` text,
  `time_created` integer NOT NULL,
  `time_updated` integer NOT NULL,
  `time_compacting` integer,
  `time_archived` integer,
  `time_suspended` integer, `resume_attempts` integer DEFAULT 0 NOT NULL, `time_idle` integer, `time_viewed` integer, `idle_outcome` text, `time_busy` integer,
  CONSTRAINT `fk_session_v2_project_id_project_id_fk` FOREIGN KEY (`project_id`) REFERENCES `project`(`id`) ON DELETE CASCADE
);
CREATE INDEX `session_v2_project_idx` ON `session_v2` (`project_id`);
CREATE INDEX `session_v2_workspace_idx` ON `session_v2` (`workspace_id`);
CREATE INDEX `session_v2_parent_idx` ON `session_v2` (`parent_id`);
CREATE INDEX `session_v2_time_suspended_idx` ON `session_v2` (`time_suspended`) WHERE "session_v2"."time_suspended" is not null;
INSERT INTO session_v2 VALUES('ses_d31359aa4ffeQItQ7YZnelw8Fy','368a475047fcda45eaa4d51cc892719548a50c8d',NULL,NULL,NULL,NULL,'happy-moon','/demo/project','','A title','1.19.5',NULL,0,0,0,NULL,NULL,0.02,120,14,6,80,0,NULL,NULL,'build','{"id":"m","providerID":"scripted","variant":"default"}',1798765700443,1798765707662,NULL,NULL,NULL,0,NULL,NULL,NULL,NULL);
INSERT INTO session_v2 VALUES('ses_d313589a1ffebjNLNQeVO311V0','368a475047fcda45eaa4d51cc892719548a50c8d',NULL,'ses_d31359aa4ffeQItQ7YZnelw8Fy',NULL,NULL,'shiny-orchid','/demo/project','','reader (@general subagent)','1.19.5',NULL,0,0,0,NULL,NULL,0.01,60,7,3,40,0,NULL,NULL,'general','{"id":"m","providerID":"scripted","variant":"default"}',1798765704798,1798765706424,NULL,NULL,NULL,0,NULL,NULL,NULL,NULL);
INSERT INTO session_v2 VALUES('ses_d31358947ffefsN94y30m1ijCr','368a475047fcda45eaa4d51cc892719548a50c8d',NULL,'ses_d31359aa4ffeQItQ7YZnelw8Fy',NULL,NULL,'lucky-lagoon','/demo/project','','broken (@general subagent)','1.19.5',NULL,0,0,0,NULL,NULL,0.0,0,0,0,0,0,NULL,NULL,'general','{"id":"m","providerID":"scripted","variant":"default"}',1798765704888,1798765706152,NULL,NULL,NULL,0,NULL,NULL,NULL,NULL);
INSERT INTO session_v2 VALUES('ses_d313588defferP3ZaBjI5o69p5','368a475047fcda45eaa4d51cc892719548a50c8d',NULL,'ses_d31359aa4ffeQItQ7YZnelw8Fy',NULL,NULL,'sunny-falcon','/demo/project','','refused (@general subagent)','1.19.5',NULL,0,0,0,NULL,NULL,0.01,60,7,3,40,0,NULL,NULL,'general','{"id":"m","providerID":"scripted","variant":"default"}',1798765704993,1798765707541,NULL,NULL,NULL,0,NULL,NULL,NULL,NULL);
INSERT INTO session_v2 VALUES('ses_d313556e9ffeT1DgSzRo2Qnr5T','368a475047fcda45eaa4d51cc892719548a50c8d',NULL,NULL,NULL,NULL,'gentle-island','/demo/project','','A title','2.2.5',NULL,NULL,NULL,NULL,NULL,NULL,0.03,180,21,9,120,0,NULL,NULL,NULL,NULL,1798765717801,1798765721266,NULL,NULL,NULL,0,1798765721279,NULL,'succeeded',1798765719814);
INSERT INTO session_v2 VALUES('ses_d31354d14ffeIHxCZ6LghomvKc','368a475047fcda45eaa4d51cc892719548a50c8d',NULL,'ses_d313556e9ffeT1DgSzRo2Qnr5T',NULL,NULL,'mighty-wolf','/demo/project','','middle','2.2.5',NULL,NULL,NULL,NULL,NULL,NULL,0.02,120,14,6,80,0,NULL,NULL,'general',NULL,1798765720336,1798765721091,NULL,NULL,NULL,0,1798765721110,NULL,'succeeded',1798765720403);
INSERT INTO session_v2 VALUES('ses_d31354d0effeu0GEsXqNnc29ce','368a475047fcda45eaa4d51cc892719548a50c8d',NULL,'ses_d313556e9ffeT1DgSzRo2Qnr5T',NULL,NULL,'swift-mountain','/demo/project','','sleeper','2.2.5',NULL,NULL,NULL,NULL,NULL,NULL,0.0,0,0,0,0,0,NULL,NULL,'general',NULL,1798765720357,1798765720672,NULL,NULL,1798765720469,0,NULL,NULL,NULL,1798765720468);
INSERT INTO session_v2 VALUES('ses_d31354cfbffe1F3wmADozSysu2','368a475047fcda45eaa4d51cc892719548a50c8d',NULL,'ses_d313556e9ffeT1DgSzRo2Qnr5T',NULL,NULL,'mighty-engine','/demo/project','','bad','2.2.5',NULL,NULL,NULL,NULL,NULL,NULL,0.0,0,0,0,0,0,NULL,NULL,'general',NULL,1798765720386,1798765720616,NULL,NULL,NULL,0,1798765720627,NULL,'failed',1798765720500);
INSERT INTO session_v2 VALUES('ses_d31354b7bffefXfsOjvugZHHsL','368a475047fcda45eaa4d51cc892719548a50c8d',NULL,'ses_d31354d14ffeIHxCZ6LghomvKc',NULL,NULL,'clever-comet','/demo/project','','deep','2.2.5',NULL,NULL,NULL,NULL,NULL,NULL,0.01,60,7,3,40,0,NULL,NULL,'general',NULL,1798765720797,1798765720885,NULL,NULL,NULL,0,1798765720905,NULL,'succeeded',1798765720819);
CREATE TABLE "session_message" (
  `id` text PRIMARY KEY,
  `session_id` text NOT NULL,
  `type` text NOT NULL,
  `seq` integer NOT NULL,
  `time_created` integer NOT NULL,
  `time_updated` integer NOT NULL,
  `data` text NOT NULL,
  CONSTRAINT `fk_session_message_session_id_session_v2_id_fk` FOREIGN KEY (`session_id`) REFERENCES `session_v2`(`id`) ON DELETE CASCADE
);
CREATE UNIQUE INDEX `session_message_session_seq_idx` ON `session_message` (`session_id`,`seq`);
CREATE INDEX `session_message_session_type_seq_idx` ON `session_message` (`session_id`,`type`,`seq`);
CREATE INDEX `session_message_session_time_created_id_idx` ON `session_message` (`session_id`,`time_created`,`id`);
CREATE INDEX `session_message_time_created_idx` ON `session_message` (`time_created`);
INSERT INTO session_message VALUES('msg_2ceca65f5001CSBsIc2Ey9HF16','ses_d31359aa4ffeQItQ7YZnelw8Fy','user',0,1798765700597,1798765707672,'{"text":"one","time":{"created":1798765700597}}');
INSERT INTO session_message VALUES('msg_2ceca73b4001U44U3W9Z6ahdLm','ses_d31359aa4ffeQItQ7YZnelw8Fy','assistant',1,1798765704116,1798765707466,'{"agent":"build","model":{"providerID":"scripted","id":"m","variant":"default"},"content":[{"type":"tool","id":"call_2","name":"task","state":{"status":"completed","input":{"description":"reader","prompt":"reader","subagent_type":"general"},"content":[{"type":"text","text":"<task id=\"ses_d313589a1ffebjNLNQeVO311V0\" state=\"completed\">\n<task_result>\nRead.\n</task_result>\n</task>"}],"metadata":{"parentSessionId":"ses_d31359aa4ffeQItQ7YZnelw8Fy","sessionId":"ses_d313589a1ffebjNLNQeVO311V0","model":{"modelID":"m","providerID":"scripted"},"truncated":false}},"time":{"created":1798765704822,"completed":1798765706316}},{"type":"tool","id":"call_3","name":"task","state":{"status":"error","input":{"description":"broken","prompt":"broken","subagent_type":"general"},"error":{"type":"tool.execution","message":"Subagent failed (task_id: ses_d31358947ffefsN94y30m1ijCr): scripted failure"},"metadata":{"parentSessionId":"ses_d31359aa4ffeQItQ7YZnelw8Fy","sessionId":"ses_d31358947ffefsN94y30m1ijCr","model":{"modelID":"m","providerID":"scripted"}}},"time":{"created":1798765704900,"completed":1798765706350}},{"type":"tool","id":"call_4","name":"task","state":{"status":"error","input":{"description":"refused","prompt":"refused","subagent_type":"general"},"error":{"type":"tool.execution","message":"Subagent failed (task_id: ses_d313588defferP3ZaBjI5o69p5): The user rejected permission to use this specific tool call."},"metadata":{"parentSessionId":"ses_d31359aa4ffeQItQ7YZnelw8Fy","sessionId":"ses_d313588defferP3ZaBjI5o69p5","model":{"modelID":"m","providerID":"scripted"}}},"time":{"created":1798765705014,"completed":1798765707450}}],"finish":"tool-calls","cost":0.01,"tokens":{"input":60,"output":7,"reasoning":3,"cache":{"read":40,"write":0}},"time":{"created":1798765704116,"completed":1798765707466}}');
INSERT INTO session_message VALUES('msg_2ceca80d7001JL4whdNBk5CrDC','ses_d31359aa4ffeQItQ7YZnelw8Fy','assistant',2,1798765707479,1798765707650,'{"agent":"build","model":{"providerID":"scripted","id":"m","variant":"default"},"content":[{"type":"text","text":"Done."}],"finish":"stop","cost":0.01,"tokens":{"input":60,"output":7,"reasoning":3,"cache":{"read":40,"write":0}},"time":{"created":1798765707479,"completed":1798765707650}}');
INSERT INTO session_message VALUES('msg_2ceca80d7001SOfM9QVDErI7tH','ses_d31359aa4ffeQItQ7YZnelw8Fy','system',3,1798765707479,1798765707650,'{"text":"The available tools have changed.\n\nThe `task` tool is now `subagent` and must be called by that name.\n\nThe `subagent` tool takes `agent` instead of `subagent_type` and `sessionID` instead of `task_id`.","time":{"created":1798765707479}}');
INSERT INTO session_message VALUES('msg_2ceca7681001AfFLpZv2QGIGRF','ses_d313589a1ffebjNLNQeVO311V0','user',0,1798765704834,1798765706470,'{"text":"reader","time":{"created":1798765704834}}');
INSERT INTO session_message VALUES('msg_2ceca77dc0010wzh1gq3g5FjDp','ses_d313589a1ffebjNLNQeVO311V0','assistant',1,1798765705180,1798765706293,'{"agent":"general","model":{"providerID":"scripted","id":"m","variant":"default"},"content":[{"type":"reasoning","text":"Hm.","time":{"created":1798765706226,"completed":1798765706246}},{"type":"text","text":"Read."}],"finish":"stop","cost":0.01,"tokens":{"input":60,"output":7,"reasoning":3,"cache":{"read":40,"write":0}},"time":{"created":1798765705180,"completed":1798765706293}}');
INSERT INTO session_message VALUES('msg_2ceca76d2001wDoqA9JPtjT85N','ses_d31358947ffefsN94y30m1ijCr','user',0,1798765704915,1798765706175,'{"text":"broken","time":{"created":1798765704915}}');
INSERT INTO session_message VALUES('msg_2ceca7802001g79AnTA1c9IdWw','ses_d31358947ffefsN94y30m1ijCr','assistant',1,1798765705218,1798765706335,'{"agent":"general","model":{"providerID":"scripted","id":"m","variant":"default"},"content":[],"cost":0,"tokens":{"input":0,"output":0,"reasoning":0,"cache":{"read":0,"write":0}},"error":{"type":"provider.error","message":"scripted failure"},"time":{"created":1798765705218,"completed":1798765706335}}');
INSERT INTO session_message VALUES('msg_2ceca773b001ldfntJiFz00Nhm','ses_d313588defferP3ZaBjI5o69p5','user',0,1798765705025,1798765707561,'{"text":"refused","time":{"created":1798765705025}}');
INSERT INTO session_message VALUES('msg_2ceca7821001TWiu0h63aGR64d','ses_d313588defferP3ZaBjI5o69p5','assistant',1,1798765705249,1798765707440,'{"agent":"general","model":{"providerID":"scripted","id":"m","variant":"default"},"content":[{"type":"tool","id":"call_7","name":"bash","state":{"status":"error","input":{"command":"true","description":"x"},"error":{"type":"tool.execution","message":"The user rejected permission to use this specific tool call."}},"time":{"created":1798765706383,"completed":1798765707369}}],"finish":"tool-calls","cost":0.01,"tokens":{"input":60,"output":7,"reasoning":3,"cache":{"read":40,"write":0}},"time":{"created":1798765705249,"completed":1798765707440}}');
INSERT INTO session_message VALUES('msg_2ceca7821001SgAeXLsW4wW7i9','ses_d313588defferP3ZaBjI5o69p5','system',2,1798765705249,1798765707440,'{"text":"The available tools have changed.\n\nThe `bash` tool is now `shell` and must be called by that name.","time":{"created":1798765705249}}');
INSERT INTO session_message VALUES('msg_2cecaadd7001lEYFT6VqVlgKTq','ses_d313556e9ffeT1DgSzRo2Qnr5T','user',4,1798765719858,1798765719860,'{"time":{"created":1798765719858},"text":"two"}');
INSERT INTO session_message VALUES('msg_2cecab171001VqML9Ky3lWzqN3','ses_d313556e9ffeT1DgSzRo2Qnr5T','assistant',5,1798765719962,1798765721141,'{"time":{"created":1798765719962,"streamed":1798765720281,"completed":1798765721132},"agent":"build","model":{"id":"m","providerID":"scripted"},"content":[{"type":"tool","id":"call_10","name":"subagent","executed":false,"state":{"status":"completed","input":{"description":"middle","prompt":"[[script:middle]]","agent":"general"},"content":[{"type":"text","text":"<subagent sessionID=\"ses_d31354d14ffeIHxCZ6LghomvKc\" state=\"completed\">\nMiddle.\n</subagent>"}],"metadata":{"sessionID":"ses_d31354d14ffeIHxCZ6LghomvKc","status":"completed","truncated":false}},"time":{"created":1798765720098,"ran":1798765720177,"completed":1798765721123}},{"type":"tool","id":"call_11","name":"subagent","executed":false,"state":{"status":"completed","input":{"description":"sleeper","prompt":"[[script:sleeper]]","agent":"general","background":true},"content":[{"type":"text","text":"The subagent is working in the background (sessionID: ses_d31354d0effeu0GEsXqNnc29ce). You will be notified automatically when it finishes.\nDO NOT sleep, poll for progress, ask the subagent for status, or duplicate this subagent''s work; avoid working with the same files or topics it is using.\nWork on non-overlapping tasks, or briefly tell the user what you launched and end your response.\nTo send it follow-ups or change its instructions while it runs, call subagent again with this sessionID."}],"metadata":{"sessionID":"ses_d31354d0effeu0GEsXqNnc29ce","status":"running","truncated":false}},"time":{"created":1798765720160,"ran":1798765720187,"completed":1798765720371}},{"type":"tool","id":"call_12","name":"subagent","executed":false,"state":{"status":"error","input":{"description":"bad","prompt":"[[script:bad]]","agent":"general"},"error":{"type":"tool.execution","message":"Subagent failed (sessionID: ses_d31354cfbffe1F3wmADozSysu2): scripted failure"},"metadata":{"sessionID":"ses_d31354cfbffe1F3wmADozSysu2","status":"running"}},"time":{"created":1798765720165,"ran":1798765720207,"completed":1798765720632}}],"finish":"tool-calls","rawFinish":"tool_calls","cost":0.01,"tokens":{"input":60,"output":7,"reasoning":3,"cache":{"read":40,"write":0}}}');
INSERT INTO session_message VALUES('msg_2cecab3190016e58GZR1p5hVd0','ses_d31354d14ffeIHxCZ6LghomvKc','user',4,1798765720427,1798765720427,'{"time":{"created":1798765720427},"text":"You are a subagent spawned by another session.\n[[script:middle]]"}');
INSERT INTO session_message VALUES('msg_2cecab32e001Z6M1hkYrNLc5j8','ses_d31354d0effeu0GEsXqNnc29ce','user',4,1798765720476,1798765720476,'{"time":{"created":1798765720476},"text":"You are a subagent spawned by another session.\n[[script:sleeper]]"}');
INSERT INTO session_message VALUES('msg_2cecab34d001btrKljM3WhZ7jt','ses_d31354cfbffe1F3wmADozSysu2','user',4,1798765720514,1798765720515,'{"time":{"created":1798765720514},"text":"You are a subagent spawned by another session.\n[[script:bad]]"}');
INSERT INTO session_message VALUES('msg_2cecab3c9001b3n4BwGtn8mjWJ','ses_d31354cfbffe1F3wmADozSysu2','assistant',5,1798765720551,1798765720620,'{"time":{"created":1798765720551,"completed":1798765720616},"agent":"general","model":{"id":"m","providerID":"scripted"},"content":[],"finish":"error","error":{"type":"provider.invalid-request","message":"scripted failure","status":400,"response":{"body":"{\"error\":{\"message\":\"scripted failure\"}}"}}}');
INSERT INTO session_message VALUES('msg_2cecab4330012oYvhYogS4jwkN','ses_d31354cfbffe1F3wmADozSysu2','idle',7,1798765720627,1798765720629,'{"time":{"created":1798765720627},"outcome":"failed","error":{"type":"provider.invalid-request","message":"scripted failure","status":400,"response":{"body":"{\"error\":{\"message\":\"scripted failure\"}}"}}}');
INSERT INTO session_message VALUES('msg_2cecab37f001xeNIx8q049Qbtb','ses_d31354d14ffeIHxCZ6LghomvKc','assistant',5,1798765720465,1798765720938,'{"time":{"created":1798765720465,"streamed":1798765720669,"completed":1798765720933},"agent":"general","model":{"id":"m","providerID":"scripted"},"content":[{"type":"tool","id":"call_15","name":"subagent","executed":false,"state":{"status":"completed","input":{"description":"deep","prompt":"[[script:deep]]","agent":"general"},"content":[{"type":"text","text":"<subagent sessionID=\"ses_d31354b7bffefXfsOjvugZHHsL\" state=\"completed\">\nDeep.\n</subagent>"}],"metadata":{"sessionID":"ses_d31354b7bffefXfsOjvugZHHsL","status":"completed","truncated":false}},"time":{"created":1798765720643,"ran":1798765720657,"completed":1798765720919}},{"type":"tool","id":"call_16","name":"shell","executed":false,"state":{"status":"completed","input":{"command":"echo hi","background":true},"content":[{"type":"text","text":"Command moved to the background (shell ID: sh_2cecab4b1001H6RZBoX60MJwrn).\nOutput is streaming to: /demo/.local/share/opencode/shell/368a475047fcda45eaa4d51cc892719548a50c8d/sh_2cecab4b1001H6RZBoX60MJwrn.out"},{"type":"text","text":"You will be notified automatically when the command finishes. The notification will include the command''s output. Unless the user explicitly asks otherwise, DO NOT poll for completion, even if you need the final result to continue. Repeatedly sleeping and reading or searching the output file is polling, not useful work. You may read the current output if it lets you do useful work now, but do not repeatedly check it while waiting for the command to finish. Keep working on anything that does not depend on the result. If you have nothing else to do, end your response; you will be resumed automatically when the command finishes."}],"metadata":{"status":"running","truncated":false,"shellID":"sh_2cecab4b1001H6RZBoX60MJwrn"}},"time":{"created":1798765720648,"ran":1798765720662,"completed":1798765720786}}],"finish":"tool-calls","rawFinish":"tool_calls","cost":0.01,"tokens":{"input":60,"output":7,"reasoning":3,"cache":{"read":40,"write":0}}}');
INSERT INTO session_message VALUES('msg_2cecab3a7001KT4lxqd7aj4Rqn','ses_d31354d0effeu0GEsXqNnc29ce','assistant',5,1798765720497,1798765720689,'{"time":{"created":1798765720497},"agent":"general","model":{"id":"m","providerID":"scripted"},"content":[{"type":"text","text":""}]}');
INSERT INTO session_message VALUES('msg_2cecab4df00222Pi6dD4E4vXCg','ses_d31354b7bffefXfsOjvugZHHsL','user',4,1798765720836,1798765720837,'{"time":{"created":1798765720836},"text":"You are a subagent spawned by another session.\n[[script:deep]]"}');
INSERT INTO session_message VALUES('msg_2cecab50a001htkqIzE6L62rcC','ses_d31354b7bffefXfsOjvugZHHsL','assistant',5,1798765720847,1798765720887,'{"time":{"created":1798765720847,"streamed":1798765720874,"completed":1798765720885},"agent":"general","model":{"id":"m","providerID":"scripted"},"content":[{"type":"text","text":"Deep."}],"finish":"stop","rawFinish":"stop","cost":0.01,"tokens":{"input":60,"output":7,"reasoning":3,"cache":{"read":40,"write":0}}}');
INSERT INTO session_message VALUES('msg_2cecab549001tcqyRFSnYDid3P','ses_d31354b7bffefXfsOjvugZHHsL','idle',10,1798765720905,1798765720907,'{"time":{"created":1798765720905},"outcome":"succeeded"}');
INSERT INTO session_message VALUES('msg_2cecab4d1001bJmMiMqrnqY7bH','ses_d31354d14ffeIHxCZ6LghomvKc','synthetic',17,1798765720957,1798765720958,'{"metadata":{"source":"shell","shellID":"sh_2cecab4b1001H6RZBoX60MJwrn","jobID":"sh_2cecab4b1001H6RZBoX60MJwrn","state":"completed","truncated":false,"exit":0},"time":{"created":1798765720957},"text":"<shell id=\"sh_2cecab4b1001H6RZBoX60MJwrn\" state=\"completed\" command=\"echo hi\">\nhi\n\n</shell>","description":"echo hi"}');
INSERT INTO session_message VALUES('msg_2cecab590001hhzjJTqsSvPc6b','ses_d31354d14ffeIHxCZ6LghomvKc','assistant',18,1798765720991,1798765721092,'{"time":{"created":1798765720991,"streamed":1798765721084,"completed":1798765721091},"agent":"general","model":{"id":"m","providerID":"scripted"},"content":[{"type":"text","text":"Middle."}],"finish":"stop","rawFinish":"stop","cost":0.01,"tokens":{"input":60,"output":7,"reasoning":3,"cache":{"read":40,"write":0}}}');
INSERT INTO session_message VALUES('msg_2cecab616001YaP5hHoYd3jJ7f','ses_d31354d14ffeIHxCZ6LghomvKc','idle',23,1798765721110,1798765721114,'{"time":{"created":1798765721110},"outcome":"succeeded"}');
INSERT INTO session_message VALUES('msg_2cecab64c001fMOY5bSw3FdCeU','ses_d313556e9ffeT1DgSzRo2Qnr5T','assistant',22,1798765721189,1798765721267,'{"time":{"created":1798765721189,"streamed":1798765721258,"completed":1798765721266},"agent":"build","model":{"id":"m","providerID":"scripted"},"content":[{"type":"text","text":"Done."}],"finish":"stop","rawFinish":"stop","cost":0.01,"tokens":{"input":60,"output":7,"reasoning":3,"cache":{"read":40,"write":0}}}');
INSERT INTO session_message VALUES('msg_2cecab6bf001Pn24Mi0j7DWrxv','ses_d313556e9ffeT1DgSzRo2Qnr5T','idle',27,1798765721279,1798765721280,'{"time":{"created":1798765721279},"outcome":"succeeded"}');
CREATE TABLE `session_part` (
  `message_id` text NOT NULL,
  `session_id` text NOT NULL,
  `ordinal` integer NOT NULL,
  `type` text NOT NULL,
  `call_id` text,
  `time_created` integer NOT NULL,
  `time_updated` integer NOT NULL,
  `data` text NOT NULL,
  CONSTRAINT `session_part_pk` PRIMARY KEY(`message_id`, `ordinal`),
  CONSTRAINT `fk_session_part_message_id_session_message_id_fk` FOREIGN KEY (`message_id`) REFERENCES `session_message`(`id`) ON DELETE CASCADE,
  CONSTRAINT `fk_session_part_session_id_session_v2_id_fk` FOREIGN KEY (`session_id`) REFERENCES `session_v2`(`id`) ON DELETE CASCADE
);
CREATE INDEX `session_part_session_message_idx` ON `session_part` (`session_id`,`message_id`,`ordinal`);
CREATE TABLE `session_inbox` (
  `id` text PRIMARY KEY,
  `session_id` text NOT NULL,
  `type` text NOT NULL,
  `payload` text NOT NULL,
  `delivery` text NOT NULL,
  `enqueued_seq` integer NOT NULL,
  `time_created` integer NOT NULL,
  CONSTRAINT `fk_session_inbox_session_id_session_v2_id_fk` FOREIGN KEY (`session_id`) REFERENCES `session_v2`(`id`) ON DELETE CASCADE
);
CREATE INDEX `session_inbox_session_delivery_seq_idx` ON `session_inbox` (`session_id`,`delivery`,`enqueued_seq`);
CREATE UNIQUE INDEX `session_inbox_session_enqueued_seq_idx` ON `session_inbox` (`session_id`,`enqueued_seq`);
