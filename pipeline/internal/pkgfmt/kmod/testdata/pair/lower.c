/* Exports one plain and one GPL-only symbol. Its argument type sets their CRCs. */
#include <linux/module.h>
#include "pair.h"

int lower_plain(ARGUMENT value) { return 0; }
EXPORT_SYMBOL(lower_plain);
int lower_gpl(ARGUMENT value) { return 0; }
EXPORT_SYMBOL_GPL(lower_gpl);

static bool no_device;
module_param(no_device, bool, 0);

static int __init lower_init(void)
{
	if (!no_device)
		return 0;
	pr_err("lower: no card found\n");
	return -ENODEV;
}
static void __exit lower_exit(void) {}
module_init(lower_init);
module_exit(lower_exit);
MODULE_LICENSE("Dual MIT/GPL");
MODULE_VERSION("1.0");
