/** Not API. The text that is stored with a lock, for its holder and for an operator. */
@NullMarked
package io.github.clickhouselock.state;

import org.jspecify.annotations.NullMarked;
