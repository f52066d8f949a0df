/** Not API. Makes a workspace's tables, and fills them. */
@NullMarked
package io.github.clickhouselock.load.stage;

import org.jspecify.annotations.NullMarked;
